find_package(benchmark REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS */*.cc)
add_executable(bevops_bench ${sources})
target_include_directories(bevops_bench PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(bevops_bench PRIVATE bevops::bevops bevops_internal benchmark::benchmark_main)

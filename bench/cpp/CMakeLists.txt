find_package(benchmark REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(bevops_bench ${sources})
target_link_libraries(bevops_bench PRIVATE bevops::bevops benchmark::benchmark_main)

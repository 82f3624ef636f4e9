find_package(Boost CONFIG REQUIRED COMPONENTS context)

add_library(cuda_on_host STATIC scheduler.cc runtime.cc)
target_include_directories(cuda_on_host PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(cuda_on_host PUBLIC -Wno-attributes)
target_link_libraries(cuda_on_host PRIVATE Boost::context)

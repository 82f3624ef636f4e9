find_package(benchmark REQUIRED)

add_executable(bevops_bench operators.cc)
target_link_libraries(bevops_bench PRIVATE bevops::bevops benchmark::benchmark_main)

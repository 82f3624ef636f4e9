add_library(cuda_on_host STATIC scheduler.cc runtime.cc)
target_include_directories(cuda_on_host PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(cuda_on_host PUBLIC -Wno-attributes)

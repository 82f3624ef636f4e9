find_package(GTest REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS core/*.cc harness/*.cc ops/*.cc primitives/*.cc real_time/*.cc support/*.cc)
add_executable(bevops_tests ${sources})
target_include_directories(bevops_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(bevops_tests PRIVATE bevops bevops_internal lidar_detector GTest::gmock_main)
# Optimising the tests themselves takes longer than running them.
target_compile_options(bevops_tests PRIVATE $<$<CONFIG:Release>:-O1>)
if(TARGET cuda_on_host)
  target_link_libraries(bevops_tests PRIVATE cuda_on_host)
  target_compile_definitions(bevops_tests PRIVATE BEVOPS_CUDA_ON_HOST)
  add_test(NAME cuda_on_host COMMAND bevops_tests --gtest_brief=1 --gtest_filter=*Cuda*)
  # A fiber never returns, so fibers fill ASan's stack of heap frames. It then checks no more of
  # them, and every call searches all of it.
  set(fiber_environment ASAN_OPTIONS=detect_stack_use_after_return=0)
  set_tests_properties(cuda_on_host PROPERTIES ENVIRONMENT ${fiber_environment})
endif()
add_test(NAME cpu COMMAND bevops_tests --gtest_brief=1 --gtest_filter=-*Cuda*)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  # Tests are named after the target that they run on. Highway's scalar emulation would pass them too.
  add_test(NAME cpu_has_neon COMMAND bevops_tests --gtest_list_tests)
  set_tests_properties(cpu_has_neon PROPERTIES PASS_REGULAR_EXPRESSION /NEON)
endif()

# The manual's samples, as one program.
set(page ${PROJECT_SOURCE_DIR}/docs/guide/cpp.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
file(READ ${page} text)
string(REGEX REPLACE "^.*```cpp\n(#include[^\n]*)" "\\1\nint main() {" text "${text}")
string(REGEX REPLACE "```\n(`?[^`])*```cpp\n" "" text "${text}")
string(REGEX REPLACE "```.*" "}" text "${text}")
file(CONFIGURE OUTPUT manual.cc CONTENT "#undef NDEBUG\n#include <cassert>\n#include <iostream>\n${text}")
add_executable(manual ${CMAKE_CURRENT_BINARY_DIR}/manual.cc)
target_link_libraries(manual PRIVATE bevops::bevops)
add_test(NAME cpu_manual COMMAND manual)

add_subdirectory(fuzz)

cmake_minimum_required(VERSION 4.4)
project(bevops VERSION 0.2.1 LANGUAGES CXX)

option(BEVOPS_INSTALL "Install the C++ library" ${PROJECT_IS_TOP_LEVEL})
option(BEVOPS_PYTHON "Build the Python module" OFF)
option(BEVOPS_TESTS "Build the C++ tests" OFF)
option(BEVOPS_BENCHMARKS "Build the C++ benchmarks" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

include(cmake/highway.cmake)
find_package(Threads REQUIRED)

# How bevops's own sources are compiled. Products are fused only where the code says so, because
# every back end must round distances alike.
add_library(bevops_internal INTERFACE)
target_include_directories(bevops_internal INTERFACE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_options(bevops_internal INTERFACE
  $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off -Wall -Wextra -Wno-missing-field-initializers>)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/core/*.cc src/cpu/*.cc src/ops/*.cc)
add_library(bevops STATIC ${sources})
add_library(bevops::bevops ALIAS bevops)
target_compile_features(bevops PUBLIC cxx_std_20)
target_include_directories(bevops PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(bevops PRIVATE
  $<BUILD_INTERFACE:bevops_internal> $<BUILD_INTERFACE:bevops_highway> $<INSTALL_INTERFACE:hwy::hwy> Threads::Threads)
set_source_files_properties(src/core/runtime/device.cc PROPERTIES COMPILE_DEFINITIONS BEVOPS_VERSION="${PROJECT_VERSION}")
set_target_properties(bevops PROPERTIES CXX_VISIBILITY_PRESET hidden)
# Guarding the scope of every inlined vector is a third of the time that the CPU kernels take to compile.
list(FILTER sources EXCLUDE REGEX /src/core/)
set_property(SOURCE ${sources} APPEND PROPERTY
  COMPILE_OPTIONS $<$<CONFIG:Sanitized>:-fno-sanitize-address-use-after-scope>)

include(cmake/cuda.cmake)

# nvcc refuses GCC 16, and an Arm board comes with its maker's toolchain, so those take an older one.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16
    AND NOT CMAKE_CUDA_COMPILER_LOADED AND NOT CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  message(FATAL_ERROR "bevops needs GCC 16, got ${CMAKE_CXX_COMPILER_VERSION}. Name it in CXX.")
endif()

if(BEVOPS_PYTHON)
  # What the Python module calls in the shared library.
  file(GLOB_RECURSE core src/core/*.cc)
  set_property(SOURCE ${core} src/ops/registry.cc src/cpu/targets.cc APPEND PROPERTY
    COMPILE_OPTIONS -fvisibility=default -fvisibility-inlines-hidden -fno-semantic-interposition)
endif()

add_subdirectory(bindings)
if(BEVOPS_INSTALL)
  include(cmake/install.cmake)
endif()
if(BEVOPS_TESTS OR BEVOPS_BENCHMARKS)
  add_subdirectory(examples/lidar_frame)
endif()
if(BEVOPS_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(BEVOPS_BENCHMARKS)
  add_subdirectory(bench)
endif()

# Adds the CUDA back end to the bevops target, or the stand-in that says how to get it.
set(BEVOPS_CUDA AUTO CACHE STRING
  "ON, OFF, AUTO (on if nvcc and a GPU are found), or HOST (run the kernels on the CPU, for tests)")

set(cuda_mode ${BEVOPS_CUDA})
if(cuda_mode STREQUAL AUTO)
  find_program(BEVOPS_NVCC nvcc HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES bin)
  execute_process(COMMAND nvidia-smi -L OUTPUT_VARIABLE gpus ERROR_QUIET)
  set(cuda_mode OFF)
  if(BEVOPS_NVCC AND gpus MATCHES "GPU [0-9]")
    set(cuda_mode ON)
    set(CMAKE_CUDA_COMPILER ${BEVOPS_NVCC} CACHE FILEPATH "")
  endif()
endif()
message(STATUS "bevops: CUDA back end ${cuda_mode}")
if(NOT cuda_mode)
  target_sources(bevops PRIVATE src/cuda/absent.cc)
  return()
endif()

file(GLOB_RECURSE kernels CONFIGURE_DEPENDS src/*.cu)
target_sources(bevops PRIVATE ${kernels})
target_compile_definitions(bevops PRIVATE BEVOPS_WITH_CUDA)

if(cuda_mode STREQUAL HOST)
  add_subdirectory(tests/cuda_on_host)
  target_link_libraries(bevops PRIVATE $<BUILD_INTERFACE:cuda_on_host>)
  set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX)
  return()
endif()

# Machine code for Turing, Ampere and Ada, Jetson Orin and Hopper, and PTX for what
# comes later.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 87-real 90)
endif()
enable_language(CUDA)
find_package(CUDAToolkit 12 REQUIRED)
set_target_properties(bevops PROPERTIES
  CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}" CUDA_VISIBILITY_PRESET hidden CUDA_RUNTIME_LIBRARY None)
# Without NDEBUG, since kernels check the indices on the device with assertions.
target_compile_options(bevops PRIVATE
  $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20 -UNDEBUG --fmad=false --expt-relaxed-constexpr>)
# Statically, so that the library loads on a machine with no driver.
target_link_libraries(bevops PRIVATE CUDA::cudart_static)
set(cuda_dependency "find_dependency(CUDAToolkit ${CUDAToolkit_VERSION_MAJOR}.${CUDAToolkit_VERSION_MINOR})")

option(BEVOPS_FORBID_SPILLS "Fail if an operator's kernel spills or keeps an array in local memory" OFF)
if(BEVOPS_FORBID_SPILLS)
  # Not the files that read boxes from rows, where CUDA's sine has a table for huge angles.
  list(FILTER kernels INCLUDE REGEX "/(cuda|copy_images)\\.cu$")
  set_source_files_properties(${kernels} PROPERTIES
    COMPILE_OPTIONS "-Xptxas=-v,--warn-on-spills,--warn-on-local-memory-usage,--warning-as-error")
endif()

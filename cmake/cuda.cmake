# Adds the CUDA back end to the bevops target, or the stand-in that says how to get it.
set(BEVOPS_CUDA AUTO CACHE STRING
  "ON, OFF, AUTO (on if nvcc 12 or later and a GPU are found), or HOST (run the kernels on the CPU, for tests)")

include(${CMAKE_CURRENT_LIST_DIR}/choose_cuda.cmake)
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

enable_language(CUDA)
# nvcc's host compiler may be older than the C++ one, which must not link that one's libraries.
# So only the toolkit's own folders stay.
set(CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES ${CMAKE_CUDA_HOST_IMPLICIT_LINK_DIRECTORIES})
# The runtime must be this nvcc's own, although the system's folders may have another toolkit's.
list(PREPEND CMAKE_LIBRARY_PATH ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES})
find_package(CUDAToolkit 12 REQUIRED)
set(CMAKE_CUDA_RUNTIME_LIBRARY None)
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
  list(FILTER kernels INCLUDE REGEX "/(cuda|copy|segments|sorted_scatter|tree|z_order)\\.cu$")
  set_source_files_properties(${kernels} PROPERTIES
    COMPILE_OPTIONS "-Xptxas=-v,--warn-on-spills,--warn-on-local-memory-usage,--warning-as-error")
endif()

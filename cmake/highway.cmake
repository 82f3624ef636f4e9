# Defines bevops_highway: an installed Highway if there is one, or else a pinned release.
find_package(hwy 1.0.3 CONFIG QUIET)
if(NOT hwy_FOUND)
  include(FetchContent)
  foreach(part CONTRIB EXAMPLES INSTALL TESTS)
    set(HWY_ENABLE_${part} OFF CACHE BOOL "")
  endforeach()
  set(HWY_FORCE_STATIC_LIBS ON CACHE BOOL "")
  FetchContent_Declare(highway SYSTEM
    GIT_REPOSITORY https://github.com/google/highway.git GIT_TAG 1.4.0 GIT_SHALLOW ON)
  FetchContent_MakeAvailable(highway)
endif()

add_library(bevops_highway INTERFACE)
target_link_libraries(bevops_highway INTERFACE $<IF:$<TARGET_EXISTS:hwy::hwy>,hwy::hwy,hwy>)

# One target for each vector width. Kernels need vectors of a fixed size, which rules out SVE.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(targets "HWY_SSE4|HWY_AVX2|HWY_AVX3")
  target_compile_options(bevops_highway INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-march=x86-64-v2>)
  target_compile_definitions(bevops_highway INTERFACE HWY_DISABLE_PCLMUL_AES)
  target_compile_definitions(bevops_highway INTERFACE "HWY_DISABLED_TARGETS=(~(${targets}))")
else()
  target_compile_definitions(bevops_highway INTERFACE HWY_COMPILE_ONLY_STATIC)
endif()

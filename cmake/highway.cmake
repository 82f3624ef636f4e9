# Defines bevops_highway: an installed Highway if there is one, or else a pinned release.
find_package(hwy 1.0.3 CONFIG QUIET)
if(NOT hwy_FOUND)
  include(FetchContent)
  foreach(part CONTRIB EXAMPLES TESTS)
    set(HWY_ENABLE_${part} OFF CACHE BOOL "")
  endforeach()
  set(HWY_ENABLE_INSTALL ${BEVOPS_INSTALL} CACHE BOOL "")
  set(HWY_FORCE_STATIC_LIBS ON CACHE BOOL "")
  FetchContent_Declare(highway SYSTEM
    GIT_REPOSITORY https://github.com/google/highway.git GIT_TAG 1.4.0 GIT_SHALLOW ON)
  FetchContent_MakeAvailable(highway)
  get_target_property(hwy_VERSION hwy VERSION)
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
  # Every Arm core has NEON, so nothing is detected. Without its way to detect, Highway also drops
  # the target attributes, which GCC does not give to implicit constructors.
  target_compile_definitions(bevops_highway INTERFACE HWY_COMPILE_ONLY_STATIC TOOLCHAIN_MISS_SYS_AUXV_H
    "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
endif()

// Stands in for CUDA's header of this name.
#pragma once

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's.

#include <bit>
#include <cmath>
#include <cstdint>

enum class __nv_bfloat16 : uint16_t {};

inline __nv_bfloat16 __ushort_as_bfloat16(uint16_t bits) { return __nv_bfloat16{bits}; }
inline uint16_t __bfloat16_as_ushort(__nv_bfloat16 value) { return static_cast<uint16_t>(value); }

inline float __bfloat162float(__nv_bfloat16 value) {
  return std::bit_cast<float>(static_cast<uint32_t>(value) << 16);
}

inline __nv_bfloat16 __float2bfloat16_rn(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return static_cast<__nv_bfloat16>(std::isnan(value) ? 0x7FFF
                                                      : (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16);
}

// NOLINTEND(bugprone-reserved-identifier)

// Integer arithmetic on sizes.
#pragma once

#include <cstdint>

#include "bevops/error.h"

#ifdef __CUDACC__
#define BEVOPS_HOST_DEVICE __host__ __device__
#else
#define BEVOPS_HOST_DEVICE
#endif

namespace bevops {

BEVOPS_HOST_DEVICE constexpr int64_t ceil_div(int64_t count, int64_t divisor) {
  return (count / divisor) + (count % divisor != 0 ? 1 : 0);
}

[[noreturn]] inline void fail_overflow() {
  throw Error(Error::Kind::kMemory, "a size does not fit in 64 bits");
}

inline int64_t checked_sum(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) fail_overflow();
  return sum;
}

template <class... Rest>
int64_t checked_product(int64_t first, Rest... rest) {
  if ((__builtin_mul_overflow(first, rest, &first) || ...)) fail_overflow();
  return first;
}

inline int64_t round_up(int64_t count, int64_t multiple) {
  return checked_product(ceil_div(count, multiple), multiple);
}

}  // namespace bevops

// Z-order by comparison: the axis whose coordinates differ in the highest binary place decides.
// Nothing is quantised, so neither a far outlier nor the number of axes costs any resolution.
#include "ops/points/z_order.h"

#include <cub/device/device_merge_sort.cuh>

#include "cuda/scratch.cuh"

namespace bevops::gpu {
namespace {

constexpr int kMantissaBits = 52;

// On a scale of its own, where any two unequal numbers give more than 0.
__device__ int highest_differing_place(double a, double b) {
  const auto bits_a = static_cast<uint64_t>(__double_as_longlong(a));
  const auto bits_b = static_cast<uint64_t>(__double_as_longlong(b));
  const uint64_t differing = bits_a ^ bits_b;
  if (a == b) return 0;
  if (differing >> 63 != 0) return INT32_MAX;
  const auto exponent = static_cast<int>(std::max(bits_a << 1, bits_b << 1) >> (kMantissaBits + 1));
  const int highest_bit = 63 - __clzll(static_cast<long long>(differing));
  // Subnormal numbers have the scale of exponent 1.
  return std::max(exponent, 1) + (highest_bit < kMantissaBits ? highest_bit : kMantissaBits);
}

struct Precedes {
  ZOrderedCloud cloud;

  // With no negative zero, whose sign would set it apart from 0.
  __device__ double at(uint32_t point, int64_t axis) const {
    const int64_t i = (axis * cloud.size) + point;
    return 0.0 + (cloud.is_double ? static_cast<const double*>(cloud.columns)[i]
                                  : static_cast<const float*>(cloud.columns)[i]);
  }

  // Not inlined, since the sort unrolls hundreds of comparisons.
  __attribute__((noinline)) __device__ bool operator()(uint32_t a, uint32_t b) const {
    if (cloud.groups[a] != cloud.groups[b]) return cloud.groups[a] < cloud.groups[b];
    bool precedes = a < b;
    if (cloud.groups[a] % 2 != 0) return precedes;
    int highest = 0;
    for (int64_t axis = 0; axis < cloud.dimensions; ++axis) {
      const double of_a = at(a, axis);
      const double of_b = at(b, axis);
      if (const int place = highest_differing_place(of_a, of_b); place > highest) {
        highest = place;
        precedes = of_a < of_b;
      }
    }
    return precedes;
  }
};

}  // namespace

void sort_in_z_order(const Job& job, const ZOrderedCloud& cloud, uint32_t* indices) {
  with_scratch(job, "sort", [&](void* scratch, size_t& bytes) {
    return cub::DeviceMergeSort::SortKeys(scratch, bytes, indices, cloud.size, Precedes{cloud},
                                          stream_of(job));
  });
}

}  // namespace bevops::gpu

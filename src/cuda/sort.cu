#include "cuda/sort.h"

#include <bit>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "cuda/launch.cuh"

namespace bevops::gpu {

// Only a device can give CUB's exact need, and a plan has none. A sort takes 1 KiB for each tile of
// at least 1024 items and a histogram for each pass; a scan takes less. CUB refuses too little.
Region<std::byte> reserve_scratch(Plan& plan, int64_t count) {
  return reserve<std::byte>(plan, checked_sum(count, 64 << 10));
}

void running_sum(const Job& job, Region<std::byte> scratch, int64_t* values, int64_t count) {
  auto bytes = static_cast<size_t>(scratch.bytes);
  check(cub::DeviceScan::InclusiveSum(job.at<std::byte>(scratch), bytes, values, values, count,
                                      stream_of(job)),
        "scan");
}

SortPlan::SortPlan(Plan& plan, int64_t count, int64_t key_bytes)
    : keys(reserve(plan, key_bytes == 8 ? DType::kInt64 : DType::kInt32, count, 2)),
      values(reserve<uint32_t>(plan, count, 2)),
      scratch(reserve_scratch(plan, count)) {}

template <class Key>
SortedPairs<Key> sort_pairs(const Job& job, SortArrays<Key> arrays, int64_t count, Key largest) {
  cub::DoubleBuffer<Key> keys(arrays.keys[0], arrays.keys[1]);
  cub::DoubleBuffer<uint32_t> values(arrays.values[0], arrays.values[1]);
  const int bits = std::max<int>(std::bit_width(largest), 1);
  auto bytes = static_cast<size_t>(arrays.scratch.bytes);
  check(cub::DeviceRadixSort::SortPairs(job.at<std::byte>(arrays.scratch), bytes, keys, values,
                                        count, 0, bits, stream_of(job)),
        "sort");
  return {keys.Current(), values.Current()};
}

template SortedPairs<uint32_t> sort_pairs(const Job&, SortArrays<uint32_t>, int64_t, uint32_t);
template SortedPairs<uint64_t> sort_pairs(const Job&, SortArrays<uint64_t>, int64_t, uint64_t);

}  // namespace bevops::gpu

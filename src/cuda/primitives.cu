#include "cuda/primitives.h"

#include <bit>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "cuda/launch.cuh"

namespace bevops::gpu {

// Only a device can give CUB's exact need, and a plan has none. A sort takes 1 KiB for each tile of
// at least 1024 items and a histogram for each pass; a scan takes less. CUB refuses too little.
Region reserve_scratch(Plan& plan, int64_t count) {
  return reserve(plan, checked_sum(count, 64 << 10));
}

void running_sum(const Job& job, Region scratch, int64_t* values, int64_t count) {
  auto bytes = static_cast<size_t>(scratch.copy_bytes);
  check(cub::DeviceScan::InclusiveSum(job.at<std::byte>(scratch), bytes, values, values, count,
                                      stream_of(job)),
        "scan");
}

SortPlan::SortPlan(Plan& plan, int64_t count, int64_t key_bytes)
    : keys(reserve(plan, checked_product(count, key_bytes), 2)),
      values(reserve(plan, checked_product(count, sizeof(uint32_t)), 2)),
      scratch(reserve_scratch(plan, count)) {}

template <class Key>
SortedPairs<Key> sort_pairs(const Job& job, SortArrays<Key> arrays, int64_t count, Key largest) {
  cub::DoubleBuffer<Key> keys(arrays.keys[0], arrays.keys[1]);
  cub::DoubleBuffer<uint32_t> values(arrays.values[0], arrays.values[1]);
  const int bits = std::max<int>(std::bit_width(largest), 1);
  auto bytes = static_cast<size_t>(arrays.scratch.copy_bytes);
  check(cub::DeviceRadixSort::SortPairs(job.at<std::byte>(arrays.scratch), bytes, keys, values,
                                        count, 0, bits, stream_of(job)),
        "sort");
  return {keys.Current(), values.Current()};
}

template SortedPairs<uint32_t> sort_pairs(const Job&, SortArrays<uint32_t>, int64_t, uint32_t);
template SortedPairs<uint64_t> sort_pairs(const Job&, SortArrays<uint64_t>, int64_t, uint64_t);

void copy_to_host(const Job& job, const void* from, void* to, size_t bytes) {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream_of(job)), "read a size");
  check(cudaStreamSynchronize(stream_of(job)), "finish counting");
}

}  // namespace bevops::gpu

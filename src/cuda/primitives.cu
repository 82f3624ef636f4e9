#include "cuda/primitives.h"

#include <bit>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "cuda/scratch.cuh"

namespace bevops::gpu {

void running_sum(const Job& job, int64_t* values, int64_t count) {
  with_scratch(job, "scan", [&](void* scratch, size_t& bytes) {
    return cub::DeviceScan::InclusiveSum(scratch, bytes, values, values, count, stream_of(job));
  });
}

template <class Key>
SortedPairs<Key> sort_pairs(const Job& job, SortArrays<Key> arrays, int64_t count, Key largest) {
  cub::DoubleBuffer<Key> keys(arrays.keys[0], arrays.keys[1]);
  cub::DoubleBuffer<uint32_t> values(arrays.values[0], arrays.values[1]);
  const int bits = std::max(static_cast<int>(std::bit_width(largest)), 1);
  with_scratch(job, "sort", [&](void* scratch, size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, values, count, 0, bits,
                                           stream_of(job));
  });
  return {keys.Current(), values.Current()};
}

template SortedPairs<uint32_t> sort_pairs(const Job&, SortArrays<uint32_t>, int64_t, uint32_t);
template SortedPairs<uint64_t> sort_pairs(const Job&, SortArrays<uint64_t>, int64_t, uint64_t);

void copy_to_host(const Job& job, const void* from, void* to, size_t bytes) {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream_of(job)), "read a size");
  check(cudaStreamSynchronize(stream_of(job)), "finish counting");
}

}  // namespace bevops::gpu

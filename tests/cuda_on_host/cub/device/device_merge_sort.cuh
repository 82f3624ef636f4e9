// Stands in for CUB's header of this name.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>

namespace cub {

struct DeviceMergeSort {
  template <class Key, class Less>
  static cudaError_t SortKeys(void* scratch, size_t& bytes, Key* keys, int64_t count, Less less,
                              cudaStream_t stream) {
    bytes = 1;
    if (scratch == nullptr) return cudaSuccess;
    return cuda_on_host::enqueue(stream, [=] { std::sort(keys, keys + count, less); });
  }
};

}  // namespace cub

// Stands in for CUB's header of this name.
#pragma once

#include <cuda_runtime.h>

#include <numeric>

namespace cub {

struct DeviceScan {
  template <class T>
  static cudaError_t InclusiveSum(void* scratch, size_t& bytes, const T* from, T* to, int64_t count,
                                  cudaStream_t stream) {
    std::memset(scratch, 0xFF, bytes);
    return cuda_on_host::enqueue(stream, [=] { std::partial_sum(from, from + count, to); });
  }
};

}  // namespace cub

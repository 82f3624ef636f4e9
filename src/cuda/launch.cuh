// The one way that kernels are launched. A kernel is a struct of its arguments with a device
// operator()(block), so the same source also runs on the host, through tests/cuda_on_host.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cassert>
#include <cstdint>

#include "core/fail.h"
#include "core/job.h"
#include "cuda/lanewise.cuh"

// Holds in release builds too, as PyTorch's index checks do.
#define BEVOPS_DEVICE_ASSERT(condition, message) \
  ((condition) ? void() : __assert_fail("bevops: " message, __FILE__, __LINE__, ""))

namespace bevops::gpu {

inline constexpr int kWarpSize = 32;
inline constexpr int kBlockSize = 256;
inline constexpr unsigned kWholeWarp = 0xFFFFFFFF;

inline void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next caller to ask would be told of it again
  throw Error(status == cudaErrorMemoryAllocation ? Error::Kind::kMemory : Error::Kind::kDevice,
              concat("CUDA could not ", action, ": ", cudaGetErrorString(status)));
}

inline cudaStream_t stream_of(const Job& job) {
  return static_cast<cudaStream_t>(job.context.stream);
}

__device__ __forceinline__ int thread_in_block() { return static_cast<int>(threadIdx.x); }
__device__ __forceinline__ int64_t thread_in_grid(int64_t block) {
  return (block * kBlockSize) + thread_in_block();
}

// The bytes that launch() was asked for.
template <class T>
__device__ __forceinline__ T* shared_memory() {
  extern __shared__ __align__(16) unsigned char block_memory[];
  return reinterpret_cast<T*>(block_memory);
}

// Naming the least number of resident blocks stops the compiler from spilling to fit in more.
template <class Kernel>
__global__ void __launch_bounds__(kBlockSize, 1)
    entry(const __grid_constant__ Kernel kernel, int64_t first_block) {
  kernel(first_block + blockIdx.x);
}

template <class Kernel>
void launch(const Job& job, const Kernel& kernel, int64_t blocks, size_t shared_bytes = 0) {
  constexpr int64_t kMaxGrid = INT32_MAX;
  for (int64_t first = 0; first < blocks; first += kMaxGrid) {
    cudaLaunchConfig_t config{};
    config.gridDim = dim3(static_cast<unsigned>(std::min(blocks - first, kMaxGrid)));
    config.blockDim = dim3(kBlockSize);
    config.dynamicSmemBytes = shared_bytes;
    config.stream = stream_of(job);
    check(cudaLaunchKernelEx(&config, entry<Kernel>, kernel, first), "launch a kernel");
  }
}

inline int64_t blocks_for(int64_t threads) { return ceil_div(threads, kBlockSize); }

// A plan's tasks are the blocks of its main kernel, which the GPU itself hands out.
inline Split split_blocks(int64_t blocks, const Platform& platform) {
  return {blocks, std::clamp<int64_t>(blocks, 1, platform.cores)};
}

inline void clear(const Job& job, void* data, int64_t bytes) {
  if (bytes > 0) check(cudaMemsetAsync(data, 0, bytes, stream_of(job)), "clear memory");
}

// Neighbouring threads of a warp that work on one item. There are 1 << shift of them.
struct Team {
  __device__ Team(int64_t block, int shift)
      : size(1 << shift),
        lane(thread_in_block() & (size - 1)),
        mask((kWholeWarp >> (kWarpSize - size)) << ((thread_in_block() % kWarpSize) - lane)),
        item(thread_in_grid(block) >> shift) {}

  template <class T>
  __device__ T from_lane(T value, int source) const {
    return __shfl_sync(mask, value, source, size);
  }

  // In every lane, with the same bits.
  template <class T>
  __device__ T sum(T value) const {
    for (int step = size / 2; step > 0; step /= 2)
      value += __shfl_xor_sync(mask, value, step, size);
    return value;
  }

  int size;
  int lane;
  unsigned mask;
  int64_t item;
};

// The smallest shift that gives `wanted` threads, or `most` if that is fewer.
inline int shift_for(int64_t wanted, int most) {
  int shift = 0;
  while ((1 << shift) < std::min<int64_t>(wanted, most)) ++shift;
  return shift;
}

}  // namespace bevops::gpu

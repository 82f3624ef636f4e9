// The one way that kernels are launched. A kernel is a struct of its arguments with a device
// operator()(block), so the same source also runs on the host, through tests/cuda_on_host.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cassert>
#include <cstdint>

#include "core/fail.h"
#include "core/runtime/job.h"
#include "cuda/lanewise.cuh"

// Holds in release builds too, as PyTorch's index checks do.
#define BEVOPS_DEVICE_ASSERT(condition, message) \
  ((condition) ? void() : __assert_fail("bevops: " message, __FILE__, __LINE__, ""))

namespace bevops::gpu {

inline constexpr int kWarpShift = 5;
inline constexpr int kWarpSize = 1 << kWarpShift;
inline constexpr int kBlockSize = 256;
inline constexpr int kWarpsPerBlock = kBlockSize / kWarpSize;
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

// How many blocks must fit on a multiprocessor, which limits their registers. A kernel may name a
// number; naming 1 stops the compiler from spilling to fit in more.
template <class Kernel>
constexpr int resident_blocks() {
  if constexpr (requires { Kernel::kResidentBlocks; }) return Kernel::kResidentBlocks;
  return 1;
}

template <class Kernel>
__global__ void __launch_bounds__(kBlockSize, resident_blocks<Kernel>())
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

}  // namespace bevops::gpu

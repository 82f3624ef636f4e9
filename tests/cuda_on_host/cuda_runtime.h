// Stands in for CUDA's header of this name, with just what bevops uses.
#pragma once

// NOLINTBEGIN(bugprone-reserved-identifier, modernize-macro-to-enum): the names are CUDA's.

#include <algorithm>
#include <bit>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "scheduler.h"

#define __CUDA_ARCH__ 900
#define CUDART_VERSION 13000
#define __host__
#define __device__
#define __global__
#define __shared__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(threads, blocks)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __assert_fail(message, file, line, function) cuda_on_host::stop_kernel(message)

struct dim3 {
  dim3(unsigned x = 1) : x(x) {}
  unsigned x;
};

struct alignas(16) float4 {
  float x, y, z, w;
};

inline dim3 threadIdx;
inline dim3 blockIdx;

// Device functions.

inline float4 make_float4(float x, float y, float z, float w) { return {x, y, z, w}; }
inline int __popc(unsigned bits) { return std::popcount(bits); }
inline int __ffs(int bits) { return bits == 0 ? 0 : std::countr_zero<unsigned>(bits) + 1; }
inline int __clzll(long long bits) { return std::countl_zero<unsigned long long>(bits); }
inline uint64_t __umul64hi(uint64_t a, uint64_t b) {
  return static_cast<uint64_t>((static_cast<unsigned __int128>(a) * b) >> 64);
}
inline void __syncthreads() { cuda_on_host::block_barrier(); }
inline void __syncwarp() { cuda_on_host::exchange(~0U, 0); }

template <class T>
T __shfl_sync(unsigned mask, T value, int source, int width = 32) {
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  const unsigned lane = (threadIdx.x % 32 / width * width) + (source % width);
  bits = cuda_on_host::exchange(mask, bits).at(lane);
  if ((mask >> lane) % 2 == 0) cuda_on_host::stop_kernel("a shuffle reads a lane outside its mask");
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int flip, int width) {
  return __shfl_sync(mask, value, static_cast<int>(threadIdx.x % 32) ^ flip, width);
}

template <class T>
T __shfl_up_sync(unsigned mask, T value, int step) {
  const auto lane = static_cast<int>(threadIdx.x % 32);
  return __shfl_sync(mask, value, lane >= step ? lane - step : lane);
}

inline unsigned __ballot_sync(unsigned mask, bool vote) {
  unsigned votes = 0;
  for (const uint64_t bit : cuda_on_host::exchange(mask, vote ? 1U << (threadIdx.x % 32) : 0))
    votes |= bit;
  return votes;
}

inline unsigned __reduce_max_sync(unsigned mask, unsigned value) {
  return static_cast<unsigned>(std::ranges::max(cuda_on_host::exchange(mask, value)));
}

template <class T>
void atomicAdd(T* to, T value) {
  *to += value;
}
inline void atomicAdd(float4* to, float4 v) {
  *to = {to->x + v.x, to->y + v.y, to->z + v.z, to->w + v.w};
}
inline void atomicMax(unsigned long long* to, unsigned long long value) {
  *to = std::max(*to, value);
}

// The runtime.

enum cudaError_t : uint8_t {
  cudaSuccess,
  cudaErrorMemoryAllocation,
  cudaErrorLaunchFailure,
  cudaErrorInvalidDevice,
  cudaErrorDevicesUnavailable
};
enum cudaMemcpyKind : uint8_t { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };
enum cudaDeviceAttr : uint8_t {
  cudaDevAttrMultiProcessorCount,
  cudaDevAttrMaxSharedMemoryPerBlock
};
enum cudaStreamCaptureStatus : uint8_t {
  cudaStreamCaptureStatusNone,
  cudaStreamCaptureStatusActive
};
inline constexpr int cudaEnableDefault = 0;
using cudaStream_t = struct Stream*;

struct cudaDeviceProp {
  const char* name;
  int major;
  int minor;
};

struct cudaLaunchConfig_t {
  dim3 gridDim;
  dim3 blockDim;
  size_t dynamicSmemBytes;
  cudaStream_t stream;
};

const char* cudaGetErrorString(cudaError_t error);
cudaError_t cudaGetLastError();
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaGetDevice(int* device);
cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, int version,
                                             int flags);
cudaError_t cudaDeviceSynchronize();
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device);
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device);
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaMallocAsync(void** data, size_t bytes, cudaStream_t stream);
cudaError_t cudaFreeAsync(void* data, cudaStream_t stream);
cudaError_t cudaFree(void* data);
cudaError_t cudaLaunchHostFunc(cudaStream_t stream, void (*function)(void*), void* data);
cudaError_t cudaMemsetAsync(void* data, int byte, size_t bytes, cudaStream_t stream);
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream);

namespace cuda_on_host {
// Does `work` at once, unless the stream is the wrong one or earlier work has failed.
cudaError_t enqueue(cudaStream_t stream, const std::function<void()>& work);
}  // namespace cuda_on_host

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               const Arguments&... arguments) {
  static_assert((sizeof(Parameters) + ...) <= 4096, "a kernel's parameters have 4 KiB");
  return cuda_on_host::enqueue(config->stream, [&] {
    cuda_on_host::run_grid(config->gridDim.x, config->blockDim.x, config->dynamicSmemBytes,
                           [&] { kernel(arguments...); });
  });
}

// NOLINTEND(bugprone-reserved-identifier, modernize-macro-to-enum)

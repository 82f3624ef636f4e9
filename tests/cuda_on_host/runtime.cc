#include <cstdlib>

#include "cuda_runtime.h"

using cuda_on_host::enqueue;
using cuda_on_host::state;

namespace {

int current_device = 0;

cudaError_t outside_capture(cudaStream_t stream, const std::function<void()>& work) {
  if (state().capturing) state().failure = "this cannot be captured in a graph";
  return enqueue(stream, work);
}

}  // namespace

cudaError_t cuda_on_host::enqueue(cudaStream_t stream, const std::function<void()>& work) {
  if (stream != state().stream) state().failure = "work went to the wrong stream";
  if (state().failure.empty()) work();
  return cudaGetLastError();
}

const char* cudaGetErrorString(cudaError_t /*error*/) { return state().failure.c_str(); }

cudaError_t cudaGetLastError() {
  return state().failure.empty() ? cudaSuccess : cudaErrorLaunchFailure;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = 2;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = current_device;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  current_device = device;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  *properties = {"simulated on the host", 9, 0};
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int /*device*/) {
  // With one multiprocessor, small calls get the plans that large ones do on a GPU.
  *value = attribute == cudaDevAttrMultiProcessorCount ? 1 : 48 << 10;
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  *status = state().capturing ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return enqueue(stream, [] {});
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return outside_capture(stream, [] {});
}

// New memory is full of NaN, so that whatever a kernel leaves unwritten shows.
cudaError_t cudaMallocAsync(void** data, size_t bytes, cudaStream_t stream) {
  return enqueue(stream, [=] {
    if (posix_memalign(data, 256, bytes) != 0) std::abort();
    std::memset(*data, 0xFF, bytes);
  });
}

cudaError_t cudaFreeAsync(void* data, cudaStream_t /*stream*/) {
  std::free(data);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* data, int byte, size_t bytes, cudaStream_t stream) {
  return enqueue(stream, [=] { std::memset(data, byte, bytes); });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind /*kind*/,
                            cudaStream_t stream) {
  return outside_capture(stream, [=] { std::memcpy(to, from, bytes); });
}

#include <cstdlib>
#include <map>
#include <string_view>
#include <utility>

#include "cuda.h"
#include "cuda_runtime.h"

using cuda_on_host::enqueue;
using cuda_on_host::state;

namespace {

std::array<int, 2> primary_contexts{0, 1};

cudaError_t outside_capture(cudaStream_t stream, const std::function<void()>& work) {
  if (state().capturing) state().failure = "this cannot be captured in a graph";
  return enqueue(stream, work);
}

}  // namespace

cudaError_t cuda_on_host::enqueue(cudaStream_t stream, const std::function<void()>& work) {
  if (stream != state().stream) state().failure = "work went to the wrong stream";
  if (state().contexts.empty()) state().failure = "work went to device 0";
  if (const auto copy = std::exchange(state().late_copy, {})) copy();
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
  *device = state().contexts.empty() ? 0 : state().contexts.back();
  return cudaSuccess;
}

CUresult cuDeviceGet(CUdevice* device, int index) {
  *device = index;
  return std::cmp_less(index, primary_contexts.size()) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  *context = &primary_contexts.at(device);
  ++state().retained;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice /*device*/) {
  --state().retained;
  return CUDA_SUCCESS;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the signature is CUDA's.
CUresult cuCtxPushCurrent(CUcontext context) {
  state().contexts.push_back(*context);
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  *context = &primary_contexts.at(state().contexts.back());
  state().contexts.pop_back();
  return CUDA_SUCCESS;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, int /*version*/,
                                             int /*flags*/) {
  const std::map<std::string_view, void*> functions{
      {"cuDeviceGet", reinterpret_cast<void*>(cuDeviceGet)},
      {"cuDevicePrimaryCtxRetain", reinterpret_cast<void*>(cuDevicePrimaryCtxRetain)},
      {"cuDevicePrimaryCtxRelease", reinterpret_cast<void*>(cuDevicePrimaryCtxRelease)},
      {"cuCtxPushCurrent", reinterpret_cast<void*>(cuCtxPushCurrent)},
      {"cuCtxPopCurrent", reinterpret_cast<void*>(cuCtxPopCurrent)}};
  *function = functions.at(name);
  return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() {
  return outside_capture(static_cast<cudaStream_t>(state().stream), [] {});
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

cudaError_t cudaFreeAsync(void* data, cudaStream_t stream) {
  if (stream != state().stream) state().failure = "memory was freed on a stream that is gone";
  return cudaFree(data);
}

cudaError_t cudaFree(void* data) {
  std::free(data);
  return cudaSuccess;
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, void (*function)(void*), void* data) {
  return enqueue(stream, [=] { function(data); });
}

cudaError_t cudaMemsetAsync(void* data, int byte, size_t bytes, cudaStream_t stream) {
  return enqueue(stream, [=] { std::memset(data, byte, bytes); });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  const auto copy = [=] { std::memcpy(to, from, bytes); };
  if (kind == cudaMemcpyDeviceToHost) return outside_capture(stream, copy);
  return outside_capture(stream, [=] { state().late_copy = copy; });
}

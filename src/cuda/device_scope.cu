#include "cuda/device_scope.h"

#include <cuda.h>

namespace bevops::gpu {
namespace {

// Through the runtime, since linking the driver would stop the library from loading without one.
template <class Function>
Function* driver_function(const char* name) {
  void* found = nullptr;
#if CUDART_VERSION >= 12050
  cudaGetDriverEntryPointByVersion(name, &found, 12000, cudaEnableDefault);
#else
  cudaGetDriverEntryPoint(name, &found, cudaEnableDefault);
#endif
  return reinterpret_cast<Function*>(found);
}

#define BEVOPS_DRIVER_FUNCTION(name) driver_function<decltype(name)>(#name)

struct Driver {
  decltype(&cuDeviceGet) get_device = BEVOPS_DRIVER_FUNCTION(cuDeviceGet);
  decltype(&cuDevicePrimaryCtxRetain) retain = BEVOPS_DRIVER_FUNCTION(cuDevicePrimaryCtxRetain);
  decltype(&cuDevicePrimaryCtxRelease) release = BEVOPS_DRIVER_FUNCTION(cuDevicePrimaryCtxRelease);
  decltype(&cuCtxPushCurrent) push = BEVOPS_DRIVER_FUNCTION(cuCtxPushCurrent);
  decltype(&cuCtxPopCurrent) pop = BEVOPS_DRIVER_FUNCTION(cuCtxPopCurrent);
};

const Driver& driver() {
  static const Driver functions{};
  return functions;
}

}  // namespace

DeviceScope::DeviceScope(int index) : status_(enter(index)) {}

cudaError_t DeviceScope::enter(int index) {
  int current = 0;
  if (const cudaError_t status = cudaGetDevice(&current); status != cudaSuccess || current == index)
    return status;
  CUdevice device = 0;
  CUcontext context = nullptr;
  if (driver().get_device(&device, index) != CUDA_SUCCESS) return cudaErrorInvalidDevice;
  if (driver().retain(&context, device) != CUDA_SUCCESS) return cudaErrorDevicesUnavailable;
  retained_ = device;
  pushed_ = driver().push(context) == CUDA_SUCCESS;
  return pushed_ ? cudaSuccess : cudaErrorDevicesUnavailable;
}

// The arrays of the call lie in this context, so their owner holds it too.
DeviceScope::~DeviceScope() {
  CUcontext popped = nullptr;
  if (pushed_) driver().pop(&popped);
  if (retained_ >= 0) driver().release(retained_);
}

}  // namespace bevops::gpu

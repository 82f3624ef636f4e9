#pragma once

#include <cuda_runtime.h>

namespace bevops::gpu {

// Makes a device current for its lifetime. It pushes and pops the device's context, since going
// back with cudaSetDevice would create one, of hundreds of megabytes, on a GPU that had none.
class DeviceScope {
 public:
  explicit DeviceScope(int index);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

  cudaError_t status() const { return status_; }

 private:
  cudaError_t enter(int index);

  int retained_ = -1;  // the driver's handle of the device
  bool pushed_ = false;
  cudaError_t status_;
};

}  // namespace bevops::gpu

// What the core needs of a kind of device. src/cpu and src/cuda each provide one.
#pragma once

#include <functional>

#include "bevops/call.h"
#include "core/runtime/job.h"

namespace bevops {

class DeviceRuntime {
 public:
  virtual ~DeviceRuntime() = default;

  virtual Platform platform(Device device) const = 0;
  virtual Array allocate(const ArraySpec& spec, void* stream) const = 0;
  // It is dropped before the call returns.
  virtual Array allocate_workspace(const ArraySpec& spec, void* stream) const {
    return allocate(spec, stream);
  }
  // Copies an input into a row-major array of the same type and shape on the job's device.
  virtual void stage(const ArrayView& input, void* copy, const Job& job) const = 0;
  // Runs `work` with `device` as the current one.
  virtual void on_device(Device device, const std::function<void()>& work) const = 0;
};

const DeviceRuntime& cpu_runtime();
// In a CPU-only build this throws an error that says how to rebuild.
const DeviceRuntime& cuda_runtime();
std::string describe_cuda();

inline const DeviceRuntime& runtime_of(Device device) {
  return device.is_cpu() ? cpu_runtime() : cuda_runtime();
}

}  // namespace bevops

// Through the CUDA driver, which whoever made a CUDA array has loaded, so that the binding needs no
// CUDA toolkit.
#include "cuda_stream.h"

#include <dlfcn.h>

#include "core/fail.h"
#include "gil.h"

namespace bevops::python {
namespace {

template <class... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY);
  void* const function = driver == nullptr ? nullptr : dlsym(driver, name);
  if (function == nullptr)
    throw Error(Error::Kind::kDevice, concat("cannot find ", name, " of the CUDA driver"));
  if (const int status = reinterpret_cast<int (*)(Arguments...)>(function)(arguments...))
    throw Error(Error::Kind::kDevice, concat(name, " failed with CUDA error ", status));
}

}  // namespace

void wait_for_default_stream(Device device) {
  if (device.is_cpu()) return;
  const ReleasedGil gil;
  int handle = 0;
  void* context = nullptr;
  call_driver("cuDeviceGet", &handle, device.index);
  // The context in which the CUDA runtime works.
  call_driver("cuDevicePrimaryCtxRetain", &context, handle);
  call_driver("cuCtxPushCurrent_v2", context);
  // If the stream has failed, so has the context, and leaving it current loses nothing.
  call_driver("cuStreamSynchronize", static_cast<void*>(nullptr));
  call_driver("cuCtxPopCurrent_v2", &context);
  call_driver("cuDevicePrimaryCtxRelease_v2", handle);
}

}  // namespace bevops::python

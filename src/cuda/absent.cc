// Stands in for the CUDA runtime in a CPU-only build.
#include "core/runtime/device.h"

namespace bevops {

const DeviceRuntime& cuda_runtime() {
  throw Error(
      Error::Kind::kDevice,
      "got a CUDA array, but this build has no CUDA back end. Rebuild it with nvcc on PATH: "
      "pip install . -C cmake.define.BEVOPS_CUDA=ON, or cmake -DBEVOPS_CUDA=ON");
}

std::string describe_cuda() { return "not built (rebuild with BEVOPS_CUDA=ON)"; }

}  // namespace bevops

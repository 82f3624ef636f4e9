#pragma once

#include "bevops/array.h"

namespace bevops::python {

// Until the legacy default stream of a CUDA device has done its work. The caller holds the GIL,
// which other threads have meanwhile. On the CPU there is nothing to wait for.
void wait_for_default_stream(Device device);

}  // namespace bevops::python

// An array that crosses DLPack, in either direction.
#pragma once

#include "framework.h"

namespace bevops::python {

struct SharedArray {
  // Its owner may be dropped on any thread, with or without the GIL.
  Array array;
  // JAX has several CPU devices, which bevops's own Device does not tell apart.
  int32_t device_id = 0;
  // Only a versioned capsule can say so.
  bool writeable = false;
};

// Shares the memory of any object with __dlpack__. CUDA data is ready on the legacy default stream.
SharedArray import_array(nb::handle array, Argument argument);

// bevops._native.SharedArray, which a library's from_dlpack takes. Its data must be complete, since
// it makes no consumer's stream wait.
void define_shared_array(nb::module_& module);

}  // namespace bevops::python

#include "dlpack_framework.h"

#include "cuda_stream.h"
#include "shared_array.h"

namespace bevops::python {

Borrowed DLPackFramework::borrow(nb::handle array, Argument argument, Access access) const {
  if (access == Access::kMetadata &&
      (!nb::hasattr(array, "__dlpack__") || nb::hasattr(array, "__array_interface__"))) {
    return numpy().borrow(array, argument, access);  // a list, or NumPy's own
  }
  SharedArray shared = import_array(array, argument);
  if (access == Access::kWrite && !shared.writeable) {
    fail(argument.op, argument.name, " must be writeable, got an array that is immutable, ",
         "read-only, or from before DLPack 1.0");
  }
  if (!device_id_) device_id_ = shared.device_id;
  const ArrayView view = shared.array;
  return {view, nb::cast(std::move(shared))};
}

// The allocator aligns to 64 bytes, below which JAX would copy.
Allocated DLPackFramework::allocate(const ArraySpec& spec, nb::handle /*like*/) const {
  const Array array = default_allocator().allocate(spec, nullptr);
  const int32_t id = spec.device.is_cpu() ? device_id_.value_or(0) : spec.device.index;
  return {nb::cast(SharedArray{array, id, true}), array.data};
}

void DLPackFramework::with_context(Device device, const std::function<void(Context)>& run) const {
  run({});
  // The protocol orders the start of a kernel, but not its end. Once the call returns, a library
  // may reuse the inputs' memory, or read `out`, on a stream of its own.
  wait_for_default_stream(device);
}

}  // namespace bevops::python

#include "shared_array.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>

#include <memory>
#include <optional>
#include <utility>

#include "cuda_stream.h"

namespace bevops::python {
namespace {

using Pair = std::pair<int32_t, int32_t>;

constexpr uint32_t kMajorVersion = 1;
constexpr uint64_t kReadOnly = 1;
constexpr uint64_t kCopied = 2;
constexpr int32_t kCudaManaged = 13;
constexpr int kLegacyDefaultStream = 1;

// DLManagedTensor, from before DLPack 1.0.
struct Unversioned {
  static constexpr const char* kName = "dltensor";
  static constexpr const char* kUsedName = "used_dltensor";

  bevops_tensor tensor;
  void* context;
  void (*deleter)(Unversioned*);
};

// DLManagedTensorVersioned.
struct Versioned {
  static constexpr const char* kName = "dltensor_versioned";
  static constexpr const char* kUsedName = "used_dltensor_versioned";

  uint32_t major = kMajorVersion;
  uint32_t minor = 0;
  void* context;
  void (*deleter)(Versioned*);
  uint64_t flags;
  bevops_tensor tensor;
};

// Null if the capsule holds something else, or has been used.
template <class Managed>
Managed* held_by(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, Managed::kName) == 0) return nullptr;
  return static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::kName));
}

template <class Managed>
void release(Managed* managed) {
  if (managed != nullptr && managed->deleter != nullptr) managed->deleter(managed);
}

nb::object capsule_of(nb::handle array, Argument argument) {
  if (!nb::hasattr(array, "__dlpack_device__")) {
    fail_as(Error::Kind::kType, argument.op, argument.name, " must be an array with data, got ",
            class_name(array), ". Under jax.jit, vmap or grad, call it through jax.pure_callback");
  }
  const nb::object place = array.attr("__dlpack_device__")();
  const auto kind = nb::cast<int32_t>(place[0]);
  const bool has_streams = kind == BEVOPS_CUDA || kind == kCudaManaged;
  const nb::object stream = has_streams ? nb::cast(kLegacyDefaultStream) : nb::none();
  const nb::object share = array.attr("__dlpack__");
  try {
    return share(nb::arg("stream") = stream,
                 nb::arg("max_version") = nb::make_tuple(kMajorVersion, 0));
  } catch (const nb::python_error& error) {
    // The protocol's sign of a producer from before 1.0.
    if (!error.matches(PyExc_TypeError)) throw;
  }
  return share(nb::arg("stream") = stream);
}

template <class Managed>
SharedArray consume(nb::handle array, nb::handle capsule, Managed* managed, bool writeable,
                    Argument argument) {
  const ArrayView view = view_of_shared(array, managed->tensor, argument);
  PyCapsule_SetName(capsule.ptr(), Managed::kUsedName);
  const std::shared_ptr<Managed> owner(managed, release<Managed>);
  return {{view, const_cast<void*>(view.data), owner}, managed->tensor.device.device_id, writeable};
}

Pair place_of(const SharedArray& shared) {
  return {shared.array.spec.device.is_cpu() ? BEVOPS_CPU : BEVOPS_CUDA, shared.device_id};
}

template <class Managed>
nb::object export_as(const SharedArray& shared) {
  struct Exported {
    Managed managed;
    Array array;
  };
  auto exported = std::make_unique<Exported>(Managed{}, shared.array);
  Managed& managed = exported->managed;
  managed.context = exported.get();
  managed.deleter = [](Managed* self) { delete static_cast<Exported*>(self->context); };
  managed.tensor = tensor_of(exported->array.spec, exported->array.data);
  managed.tensor.device.device_id = shared.device_id;
  if constexpr (std::is_same_v<Managed, Versioned>)
    managed.flags = shared.writeable ? 0 : kReadOnly;
  PyObject* const capsule = PyCapsule_New(
      &managed, Managed::kName, [](PyObject* unused) { release(held_by<Managed>(unused)); });
  if (capsule == nullptr) throw nb::python_error();
  std::ignore = exported.release();
  return nb::steal(capsule);
}

nb::object export_array(const SharedArray& shared, nb::handle /*stream*/,
                        std::optional<Pair> max_version, nb::handle device,
                        std::optional<bool> copy) {
  if (copy.value_or(false) || !(device.is_none() || device.equal(nb::cast(place_of(shared)))))
    throw nb::buffer_error("bevops shares a result where it lies, and makes no copy");
  const bool versioned = max_version && std::cmp_greater_equal(max_version->first, kMajorVersion);
  return versioned ? export_as<Versioned>(shared) : export_as<Unversioned>(shared);
}

// `shared` from the axis `first` on, after the axes of `leading`.
SharedArray with_axes(SharedArray shared, ArraySpec leading, int first) {
  ArraySpec& spec = shared.array.spec;
  for (int axis = first; axis < spec.rank(); ++axis) {
    leading.shape.push_back(spec.shape[axis]);
    leading.strides.push_back(spec.strides[axis]);
  }
  spec.shape = leading.shape;
  spec.strides = leading.strides;
  return shared;
}

}  // namespace

SharedArray import_array(nb::handle array, Argument argument) {
  nb::object capsule;
  try {
    capsule = capsule_of(array, argument);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    fail(argument.op, argument.name, " must be an array that DLPack can share, got one that says: ",
         nb::str(error.value()).c_str());
  }
  if (auto* const managed = held_by<Unversioned>(capsule.ptr()))
    return consume(array, capsule, managed, false, argument);
  auto* const managed = held_by<Versioned>(capsule.ptr());
  if (managed == nullptr || managed->major != kMajorVersion) {
    fail(argument.op, argument.name, " must give an unused capsule of DLPack 1 or earlier, got ",
         managed == nullptr ? nb::repr(capsule).c_str() : concat("version ", managed->major));
  }
  return consume(array, capsule, managed, (managed->flags & (kReadOnly | kCopied)) == 0, argument);
}

void define_shared_array(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<SharedArray>(module, "SharedArray")
      .def("__init__",
           [](SharedArray* self, nb::handle array, std::string_view op, std::string_view name) {
             SharedArray shared = import_array(array, {op, name});
             wait_for_default_stream(shared.array.spec.device);
             new (self) SharedArray(std::move(shared));
           })
      .def_prop_ro("dtype", [](const SharedArray& self) { return name_of(self.array.spec.dtype); })
      .def("as_batch",
           [](const SharedArray& self) {
             const ArraySpec& spec = self.array.spec;
             return with_axes(self, ArraySpec(spec.dtype, {1}, {spec.elements()}), 0);
           })
      .def("only_item", [](const SharedArray& self) { return with_axes(self, {}, 1); })
      .def("__dlpack_device__", place_of)
      .def("__dlpack__", export_array, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none());
}

}  // namespace bevops::python

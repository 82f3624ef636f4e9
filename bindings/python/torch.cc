// PyTorch tensors, through DLPack. Nothing here is built against PyTorch, so one module serves
// every release of it.
#include <array>

#include "core/fail.h"
#include "core/runtime/memory.h"
#include "framework.h"
#include "libtorch/executor.h"

namespace bevops::python {
namespace {

struct TorchObjects {
  TorchObjects() {
    for (size_t i = 0; i < dtypes.size(); ++i)
      dtypes.at(i) = module.attr(to_str(name_of(static_cast<DType>(i))));
  }

  nb::module_ module = nb::module_::import_("torch");
  nb::object tensor = module.attr("Tensor");
  nb::object to_dlpack = nb::module_::import_("torch.utils.dlpack").attr("to_dlpack");
  nb::object get_num_threads = module.attr("get_num_threads");
  nb::object new_empty_strided = tensor.attr("new_empty_strided");
  nb::object data_ptr = tensor.attr("data_ptr");
  std::array<nb::object, kDTypeCount> dtypes;
};

class Torch final : public Framework {
 public:
  Borrowed borrow(nb::handle array, Argument argument, Access /*access*/) const override {
    const auto& torch = looked_up<TorchObjects>();
    if (!nb::isinstance(array, torch.tensor)) {
      fail_as(Error::Kind::kType, argument.op, argument.name,
              " must be a tensor like the other arrays, got ", class_name(array));
    }
    // The capsule is never consumed, so it keeps the tensor and frees its own description.
    nb::object capsule = torch.to_dlpack(array);
    const auto* tensor =
        static_cast<bevops_tensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor"));
    return {view_of_shared(array, *tensor, argument), std::move(capsule)};
  }

  Allocated allocate(const ArraySpec& spec, nb::handle like) const override {
    const auto& torch = looked_up<TorchObjects>();
    try {
      const nb::object tensor = torch.new_empty_strided(
          like, to_tuple(spec.shape), to_tuple(spec.strides),
          nb::arg("dtype") = torch.dtypes.at(static_cast<size_t>(spec.dtype)));
      return {tensor, PyLong_AsVoidPtr(torch.data_ptr(tensor).ptr())};
    } catch (const nb::python_error& error) {
      // On the CPU, PyTorch has no error of its own for this.
      if (spec.device.is_cpu() && error.matches(PyExc_RuntimeError)) fail_to_allocate(spec);
      throw;
    }
  }

  void with_context(Device device, const std::function<void(Context)>& run) const override {
    const auto& torch = looked_up<TorchObjects>();
    libtorch::TorchExecutor executor(nb::cast<int>(torch.get_num_threads()));
    Context context{.executor = &executor};
    if (!device.is_cpu()) {
      // As PyTorch's compiled code does, since torch.cuda.current_stream takes microseconds.
      const nb::object stream =
          torch.module.attr("_C").attr("_cuda_getCurrentRawStream")(device.index);
      context.stream = PyLong_AsVoidPtr(stream.ptr());
    }
    run(context);
  }

  bool wants_determinism() const override {
    return nb::cast<bool>(
        looked_up<TorchObjects>().module.attr("are_deterministic_algorithms_enabled")());
  }
};

}  // namespace

const Framework& torch() {
  static const Torch framework;
  return framework;
}

}  // namespace bevops::python

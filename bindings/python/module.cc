// bevops._native. It serves every operator from its declaration, so a new one needs nothing here.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <optional>

#include "dlpack_framework.h"
#include "inspect.h"
#include "libtorch/signature.h"
#include "options.h"
#include "run.h"
#include "shared_array.h"
#include "shutdown.h"

namespace bevops::python {
namespace {

struct OperatorHandle {
  const Operator* op;
};

Device device_from(std::optional<int> cuda_index) {
  return cuda_index ? Device::cuda(*cuda_index) : Device{};
}

PyObject* exception_type(Error::Kind kind) {
  switch (kind) {
    case Error::Kind::kValue: return PyExc_ValueError;
    case Error::Kind::kType: return PyExc_TypeError;
    case Error::Kind::kMemory: return PyExc_MemoryError;
    default: return PyExc_RuntimeError;
  }
}

void translate(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    PyErr_SetString(exception_type(error.kind()), error.what());
  }
}

void define_operator(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<OperatorHandle>(module, "Operator")
      .def("describe", [](OperatorHandle self) { return describe(schema_of(*self.op)); })
      .def(
          "torch_signature",
          [](OperatorHandle self, bool by_tensors, bool into) {
            return libtorch::signature_of(schema_of(*self.op), {by_tensors, into});
          },
          nb::kw_only(), "by_tensors"_a = false, "into"_a = false)
      .def("check_attributes",
           [](OperatorHandle self, const nb::tuple& values) {
             read_options(schema_of(*self.op), values);
           })
      .def("infer",
           [](OperatorHandle self, const nb::list& operands, const nb::tuple& attributes,
              nb::handle algebra) {
             return infer(schema_of(*self.op), operands, attributes, algebra);
           })
      .def(
          "plan",
          [](OperatorHandle self, const nb::list& operands, const nb::tuple& attributes,
             std::optional<int> cuda_index, int cores, int64_t fast_memory_bytes,
             int vector_bytes) {
            return plan(*self.op, operands, attributes, device_from(cuda_index),
                        {cores, fast_memory_bytes, vector_bytes});
          },
          "operands"_a, "attributes"_a, "cuda_index"_a.none(), "cores"_a, "fast_memory_bytes"_a,
          "vector_bytes"_a)
      .def(
          "run_numpy",
          [](OperatorHandle self, const nb::tuple& arguments, nb::handle out) {
            return run(numpy(), *self.op, arguments, out);
          },
          "arguments"_a, "out"_a.none())
      .def(
          "run_dlpack",
          [](OperatorHandle self, const nb::tuple& arguments, nb::handle out, nb::handle adopt) {
            return run(DLPackFramework(adopt), *self.op, arguments, out);
          },
          "arguments"_a, "out"_a.none(), "adopt"_a)
      .def("run_torch",
           [](OperatorHandle self, const nb::args& arguments) {
             return run(torch(), *self.op, arguments, nb::none());
           })
      .def("run_torch_into", [](OperatorHandle self, const nb::tuple& arguments, nb::handle out) {
        run(torch(), *self.op, arguments, out);
      });

  nb::dict by_name;
  for (const Operator* op : operators()) by_name[to_str(schema_of(*op).name)] = OperatorHandle{op};
  module.attr("operators") = by_name;
}

void define_machine(nb::module_& module) {
  module.def("version", version);
  module.def("cuda_state", cuda_state);
  module.def("vector_targets", vector_targets);
  module.def("vector_target", vector_target);
  module.def("set_vector_target", set_vector_target);
  module.def("get_num_threads", [] { return default_executor().threads(); });
  module.def("set_num_threads", [](int threads) { default_executor().set_threads(threads); });
  module.def(
      "platform",
      [](std::optional<int> cuda_index) {
        const auto [cores, fast_memory_bytes, vector_bytes] = Platform::of(device_from(cuda_index));
        return nb::make_tuple(cores, fast_memory_bytes, vector_bytes);
      },
      nb::arg("cuda_index").none());
}

}  // namespace
}  // namespace bevops::python

NB_MODULE(_native, module) {
  // PyTorch's dispatcher keeps the operators until the process ends.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(bevops::python::translate);
  bevops::python::watch_for_shutdown();
  bevops::python::define_shared_array(module);
  bevops::python::define_operator(module);
  bevops::python::define_machine(module);
}

#include "run.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "core/fail.h"
#include "core/schema/attributes.h"
#include "gil.h"
#include "given_outputs.h"
#include "options.h"

namespace bevops::python {
namespace {

// Hands out the framework's own arrays. An Array's `owner` points at the Python object, which this
// allocator keeps alive, so that nothing is released while the GIL is.
class FrameworkAllocator final : public Allocator {
 public:
  FrameworkAllocator(const Framework& framework, nb::handle like)
      : framework_(framework), like_(like) {}

  // Before the GIL is released, for sizes that are known: taking it again can mean a long wait.
  void prepare(const ArraySpec& spec) { arrays_.push_back(framework_.allocate(spec, like_)); }

  void borrow_gil_from(ReleasedGil& gil) { gil_ = &gil; }

  Array allocate(const ArraySpec& spec, void* /*stream*/) override {
    if (handed_out_ == arrays_.size()) {
      const ReleasedGil::Held held(*gil_);
      prepare(spec);
    }
    const Allocated& array = arrays_[handed_out_++];
    return {spec, array.data, std::shared_ptr<void>(std::shared_ptr<void>(), array.object.ptr())};
  }

  static nb::handle object_of(const Array& array) {
    return static_cast<PyObject*>(array.owner.get());
  }

 private:
  const Framework& framework_;
  nb::handle like_;
  ReleasedGil* gil_ = nullptr;
  std::vector<Allocated> arrays_;
  size_t handed_out_ = 0;
};

// `keepers` gets the Python objects that keep the views valid.
Call::Inputs borrow_inputs(const Framework& framework, const Schema& schema,
                           const nb::tuple& arguments, std::vector<nb::object>& keepers) {
  using enum Framework::Access;
  keepers.reserve(schema.inputs.size());
  Call::Inputs views;
  for (size_t i = 0; i < schema.inputs.size(); ++i) {
    views.push_back({});
    if (arguments[i].is_none()) continue;
    const Input& input = schema.inputs[i];
    auto [view, keeper] = framework.borrow(arguments[i], {schema.name, input.name},
                                           input.metadata ? kMetadata : kRead);
    views[i] = view;
    keepers.push_back(std::move(keeper));
  }
  return views;
}

}  // namespace

nb::object run(const Framework& framework, const Operator& op, const nb::tuple& arguments,
               nb::handle out) {
  const Schema& schema = schema_of(op);
  AnyOptions options = read_options(schema, arguments, schema.inputs.size());
  std::vector<nb::object> keepers;
  const Call::Inputs inputs = borrow_inputs(framework, schema, arguments, keepers);
  const auto& first = inputs.front();
  if (first && !first->device.is_cpu() && framework.wants_determinism())
    require_determinism(schema, options);
  const Call call(op, inputs, options);
  std::optional<GivenOutputs> given;
  Arrays outputs;
  if (!out.is_none())
    outputs = given.emplace(framework, call, nb::cast<nb::tuple>(out), arguments[0]).arrays();

  FrameworkAllocator allocator(framework, arguments[0]);
  if (outputs.empty() && !call.has_data_dependent_output()) {
    naming_operator(schema.name, [&] {
      for (const ArraySpec& spec : call.outputs()) allocator.prepare(spec);
    });
  }
  try {
    framework.with_context(call.device(), [&](Context context) {
      ReleasedGil gil;
      allocator.borrow_gil_from(gil);
      context.allocator = &allocator;
      context.poll = [&gil] { gil.poll(); };
      outputs = call.run(std::move(outputs), context);
    });
  } catch (const Interrupted&) {
    throw nb::python_error();
  }

  if (given) {
    given->finish();
    return nb::none();
  }
  if (outputs.size() == 1) return framework.finished(FrameworkAllocator::object_of(outputs[0]));
  nb::list results;
  for (const Array& output : outputs)
    results.append(framework.finished(FrameworkAllocator::object_of(output)));
  return nb::tuple(results);
}

}  // namespace bevops::python

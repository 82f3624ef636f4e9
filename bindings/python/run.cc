#include "run.h"

#include <algorithm>
#include <vector>

#include "core/fail.h"
#include "core/schema/attributes.h"
#include "gil.h"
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

  static nb::object object_of(const Array& array) {
    return nb::borrow(static_cast<PyObject*>(array.owner.get()));
  }

 private:
  const Framework& framework_;
  nb::handle like_;
  ReleasedGil* gil_ = nullptr;
  std::vector<Allocated> arrays_;
  size_t handed_out_ = 0;
};

// Views of a call's arrays, with the Python objects that keep them valid.
class Borrower {
 public:
  Borrower(const Framework& framework, const Schema& schema)
      : framework_(framework), schema_(schema) {
    keepers_.reserve(schema.inputs.size());
  }

  Call::Inputs inputs(const nb::tuple& arguments) {
    Call::Inputs views(schema_.inputs.size());
    for (size_t i = 0; i < views.size(); ++i) {
      const Input& input = schema_.inputs[i];
      if (arguments[i].is_none()) continue;
      views[i] = borrow(arguments[i], input.name,
                        input.metadata ? Framework::Access::kMetadata : Framework::Access::kRead);
    }
    return views;
  }

  std::vector<Array> outputs(nb::handle out) {
    std::vector<Array> arrays;
    if (out.is_none()) return arrays;
    if ((!nb::isinstance<nb::tuple>(out) && !nb::isinstance<nb::list>(out)) || nb::len(out) == 0) {
      fail_as(Error::Kind::kType, schema_.name, "out must be a tuple of ", schema_.outputs.size(),
              " arrays, got ", class_name(out));
    }
    for (const nb::handle array : out) {
      const ArrayView view = borrow(array, "out", Framework::Access::kWrite);
      arrays.push_back(
          {view, const_cast<void*>(view.data), {std::shared_ptr<void>(), array.ptr()}});
    }
    return arrays;
  }

 private:
  ArrayView borrow(nb::handle array, std::string_view name, Framework::Access access) {
    Borrowed borrowed = framework_.borrow(array, {schema_.name, name}, access);
    keepers_.push_back(std::move(borrowed.keeper));
    return borrowed.view;
  }

  const Framework& framework_;
  const Schema& schema_;
  std::vector<nb::object> keepers_;
};

}  // namespace

nb::object run(const Framework& framework, const Operator& op, const nb::tuple& arguments,
               nb::handle out) {
  const Schema& schema = schema_of(op);
  std::any options = read_options(schema, arguments, schema.inputs.size());
  Borrower borrower(framework, schema);
  Call::Inputs inputs = borrower.inputs(arguments);
  const auto& first = inputs.front();
  if (first && !first->device.is_cpu() && framework.wants_determinism())
    require_determinism(schema, options);
  const Call call(op, std::move(inputs), std::move(options));
  std::vector<Array> outputs = borrower.outputs(out);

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
      outputs = call.run(*call.plan(context), std::move(outputs), context);
    });
  } catch (const Interrupted&) {
    throw nb::python_error();
  }

  if (outputs.size() == 1) return FrameworkAllocator::object_of(outputs[0]);
  nb::list results;
  for (const Array& output : outputs) results.append(FrameworkAllocator::object_of(output));
  return nb::tuple(results);
}

}  // namespace bevops::python

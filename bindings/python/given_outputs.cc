#include "given_outputs.h"

#include <string>

#include "core/runtime/array_checks.h"

namespace bevops::python {
namespace {

constexpr std::string_view kFirst = "out[0]";

bool is_off(const Call& call, size_t index) {
  return is_optional(call.schema().outputs[index]) && call.outputs()[index].shape == Dims{0};
}

// Whether the user gave one array. A function leaves out a result that is switched off, such as the
// indices of `scatter`, but keeps the place of a gradient.
bool is_bare(const Call& call) {
  for (size_t i = 1; i < call.outputs().size(); ++i) {
    if (!is_off(call, i) || !call.schema().outputs[i].gradient_of.empty()) return false;
  }
  return true;
}

bool has_strides(const ArraySpec& spec, const Dims& strides) {
  for (int axis = 0; axis < spec.rank() && spec.elements() > 0; ++axis) {
    if (spec.shape[axis] > 1 && spec.strides[axis] != strides[axis]) return false;
  }
  return true;
}

bool has_other_format(const Output& output, const ArraySpec& expected, const ArraySpec& given) {
  return !output.memory_format_of.empty() && given.rank() >= 4 && given.shape == expected.shape &&
         !has_strides(given, expected.strides) &&
         (has_strides(given, dense_strides(given.shape)) ||
          has_strides(given, dense_strides(given.shape, true)));
}

}  // namespace

bool is_optional(const Output& output) {
  if (output.shape.kind != Shape::Kind::kByFlag) return false;
  const std::vector<Size>& off = output.shape.alternatives[0].sizes;
  return off.size() == 1 && off[0].kind == Size::Kind::kConstant && off[0].value == 0;
}

GivenOutputs::GivenOutputs(const Framework& framework, const Call& call, const nb::tuple& out,
                           nb::handle like)
    : framework_(framework), call_(call), out_(out) {
  const Schema& schema = call.schema();
  if (call.has_data_dependent_output()) {
    fail(schema.name, "out needs results of a fixed size, got options with which their size ",
         "depends on the data");
  }
  if (out.size() != schema.outputs.size())
    fail(schema.name, "out must hold ", schema.outputs.size(), " arrays, got ", out.size());
  const bool bare = is_bare(call);
  for (size_t i = 0; i < out.size(); ++i) add(i, bare ? "out" : concat("out[", i, "]"));
  try {
    check_outputs(call, call, arrays_);
  } catch (const Error& error) {
    std::string message = error.what();
    const size_t place = message.find(kFirst);
    if (!bare || place == std::string::npos) throw;
    throw Error(error.kind(), message.replace(place, kFirst.size(), "out"));
  }
  for (auto& [index, temporary] : detours_) {
    Allocated allocated =
        naming_operator(schema.name, [&] { return framework.allocate(arrays_[index].spec, like); });
    arrays_[index].data = allocated.data;
    temporary = std::move(allocated.object);
  }
}

void GivenOutputs::add(size_t index, std::string_view name) {
  using enum Framework::Access;
  const Schema& schema = call_.schema();
  const Output& output = schema.outputs[index];
  const ArraySpec& expected = call_.outputs()[index];
  const Argument argument{schema.name, name};
  const nb::object given = out_[index];
  if (is_off(call_, index)) {
    if (!given.is_none() && framework_.borrow(given, argument, kWrite).view.elements() > 0)
      fail(schema.name, name, " must be None, since ", output.name,
           " is not computed, got an array");
    return arrays_.push_back({expected});
  }
  if (given.is_none())
    fail_as(Error::Kind::kType, schema.name, name, " must be an array, got None");
  auto [view, keeper] = framework_.borrow(given, argument, kWrite);
  keepers_.push_back(std::move(keeper));
  if (has_other_format(output, expected, view)) {
    detours_.push_back({index});
    view.strides = expected.strides;  // the same bytes, so the checks hold for both
  }
  arrays_.push_back({view, const_cast<void*>(view.data)});
}

void GivenOutputs::finish() const {
  for (const auto& [index, temporary] : detours_)
    nb::borrow(out_[index])[nb::ellipsis()] = framework_.finished(temporary);
}

}  // namespace bevops::python

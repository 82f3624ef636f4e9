#include "inspect.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <array>

#include "core/schema/infer.h"
#include "given_outputs.h"
#include "options.h"

namespace bevops::python {
namespace {

constexpr std::array<std::string_view, 5> kAttributeKinds = {"bool", "int", "float", "str",
                                                             "int[]"};

struct PythonSizes {
  using Value = nb::object;

  static Value constant(int64_t value) { return nb::int_(value); }
  static Value sum(const Value& a, const Value& b) { return a + b; }
  static Value difference(const Value& a, const Value& b) { return a - b; }
  static Value quotient(const Value& a, const Value& b) { return a.floor_div(b); }
  static Value product(const Value& a, const Value& b) { return a * b; }
  static Value rounded_up(const Value& size, const Value& multiple) {
    return (size + multiple - constant(1)).floor_div(multiple) * multiple;
  }
  static std::string text(const Value& value) { return nb::str(value).c_str(); }
  Value attribute(const Size& size, int64_t value) const {
    const bool in_list = size.kind == Size::Kind::kElement;
    return algebra.attr("attribute")(size.name, in_list ? constant(size.value) : nb::none(), value);
  }
  Value unknown() const { return algebra.attr("unknown")(); }
  bool must_equal(const Value& a, const Value& b) const {
    return nb::cast<bool>(algebra.attr("must_equal")(a, b));
  }
  bool must_not_be_negative(const Value& value) const {
    return nb::cast<bool>(algebra.attr("must_not_be_negative")(value));
  }
  bool is_one(const Value& value) const { return nb::cast<bool>(algebra.attr("is_one")(value)); }

  nb::handle algebra;
};

template <class Value>
struct Operand {
  DType dtype = DType::kFloat32;
  PerAxis<Value> shape;
  PerAxis<Value> strides;
};

template <class Value>
PerArray<std::optional<Operand<Value>>> read_operands(const Schema& schema, const nb::list& given) {
  PerArray<std::optional<Operand<Value>>> operands;
  for (size_t i = 0; i < given.size(); ++i) {
    operands.push_back({});
    if (given[i].is_none()) continue;
    const Argument argument{schema.name, schema.inputs.at(i).name};
    const auto name = nb::cast<std::string>(given[i][0]);
    const std::optional<DType> dtype = dtype_named(name);
    if (!dtype) fail_unsupported_type(argument, name);
    const nb::object shape = given[i][1];
    if (nb::len(shape) > kMaxRank) fail_rank(argument, nb::len(shape));
    Operand<Value>& operand = operands[i].emplace(*dtype);
    for (const nb::handle size : shape) operand.shape.push_back(nb::cast<Value>(size));
    for (const nb::handle stride : given[i][2]) operand.strides.push_back(nb::cast<Value>(stride));
  }
  return operands;
}

template <class Items, class Describe>
nb::list each(const Items& items, Describe describe_item) {
  nb::list list;
  for (const auto& item : items) list.append(describe_item(item));
  return list;
}

}  // namespace

nb::dict describe(const Schema& schema) {
  nb::dict result;
  result["text"] = to_string(schema);
  result["inputs"] = each(schema.inputs, [](const Input& input) {
    return nb::make_tuple(input.name, to_string(input.shape), nb::tuple(each(input.types, name_of)),
                          input.optional, input.metadata, input.differentiable, input.narrowed);
  });
  result["attributes"] = each(schema.attributes, [&](const Attribute& attribute) {
    return nb::make_tuple(attribute.name, kAttributeKinds.at(static_cast<size_t>(attribute.kind)),
                          default_value(schema, attribute), nb::tuple(nb::cast(attribute.choices)),
                          attribute.optional, attribute.required, attribute.minimum);
  });
  result["outputs"] = each(schema.outputs, [](const Output& output) {
    return nb::make_tuple(output.name, to_string(output.shape), to_string(output.type),
                          output.gradient_of, output.wanted_by, is_optional(output));
  });
  return result;
}

nb::list infer(const Schema& schema, const nb::list& operands, const nb::tuple& attributes,
               nb::handle algebra) {
  const AnyOptions options = read_options(schema, attributes);
  const auto symbolic = read_operands<nb::object>(schema, operands);
  Inference inference(schema, symbolic, options, PythonSizes{algebra});
  return each(schema.outputs, [&](const Output& output) {
    const auto [dtype, shape, channels_last] = inference.infer(output);
    return nb::make_tuple(name_of(dtype), each(shape, std::identity{}), channels_last);
  });
}

nb::dict plan(const Operator& op, const nb::list& operands, const nb::tuple& attributes,
              Device device, const Platform& platform) {
  const Schema& schema = schema_of(op);
  Call::Inputs inputs;
  for (const auto& operand : read_operands<int64_t>(schema, operands)) {
    std::optional<ArrayView> input;
    if (operand) input = ArraySpec(operand->dtype, operand->shape, operand->strides, device);
    inputs.push_back(input);
  }
  const Call call(op, inputs, read_options(schema, attributes));
  const auto made = call.plan(platform);

  nb::dict tile;
  for (const auto& [axis, size] : made->tile) tile[to_str(axis)] = size;
  nb::list ranges;
  for (int64_t worker = 0; worker < made->split.workers; ++worker) {
    ranges.append(nb::make_tuple(made->split.range(worker).begin, made->split.range(worker).end));
  }
  nb::dict result;
  result["outputs"] = each(call.outputs(), [](const ArraySpec& spec) {
    return nb::make_tuple(to_tuple(spec.shape), name_of(spec.dtype), to_tuple(spec.strides));
  });
  result["variant"] = made->variant;
  result["tasks"] = made->split.tasks;
  result["task_ranges"] = ranges;
  result["tile"] = tile;
  result["tile_bytes"] = made->tile_bytes;
  // Only a lent workspace holds the lists.
  result["workspace_bytes"] = made->workspace_bytes - made->list_bytes;
  return result;
}

}  // namespace bevops::python

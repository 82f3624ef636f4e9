#include "core/schema/declare.h"

namespace bevops::declare {
namespace {

// A size that depended on the data is known once its array is given.
Shape as_given(Shape shape) {
  for (Size& size : shape.sizes) {
    if (size.kind == Size::Kind::kDataDependent) size.kind = Size::Kind::kNamed;
  }
  for (Shape& alternative : shape.alternatives) alternative = as_given(alternative);
  return shape;
}

}  // namespace

Schema backward_of(Schema schema, std::string_view name, const std::vector<Gradient>& gradients,
                   const std::vector<Attribute>& more, std::vector<Incoming> incoming) {
  const std::vector<Output> results = std::exchange(schema.outputs, {});
  schema.name = name;
  for (const Gradient& gradient : gradients) {
    const Input& input = *std::ranges::find(schema.inputs, gradient.input, &Input::name);
    const bool sets_format =
        std::ranges::find(results, input.name, &Output::memory_format_of) != results.end();
    schema.outputs.push_back({.name = gradient.name,
                              .shape = if_flag(gradient.wanted.name, input.shape, {0}),
                              .type = type_of(input.name),
                              .memory_format_of = sets_format ? input.name : "",
                              .gradient_of = input.name,
                              .wanted_by = gradient.wanted.name});
    schema.attributes.push_back(gradient.wanted);
  }
  schema.attributes.insert(schema.attributes.end(), more.begin(), more.end());
  for (Input& input : schema.inputs) input.narrowed = false;

  if (incoming.empty()) incoming.push_back({results.front().name, "grad"});
  auto place = schema.inputs.begin();
  for (const Incoming& each : incoming) {
    const Shape& shape = std::ranges::find(results, each.output, &Output::name)->shape;
    place = schema.inputs.insert(place, differentiable({each.name, as_given(shape), floats()})) + 1;
  }
  return schema;
}

}  // namespace bevops::declare

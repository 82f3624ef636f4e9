// The words that operators declare their schemas in.
#pragma once

#include <algorithm>
#include <limits>
#include <optional>
#include <type_traits>
#include <utility>

#include "bevops/schema.h"

namespace bevops::declare {

inline std::vector<DType> floats() {
  return {DType::kFloat32, DType::kFloat64, DType::kFloat16, DType::kBFloat16};
}
inline std::vector<DType> integers() { return {DType::kInt32, DType::kInt64}; }
inline std::vector<DType> numbers() {
  std::vector<DType> types = floats();
  for (const DType type : integers()) types.push_back(type);
  return types;
}

inline Size product(std::string_view a, std::string_view b) {
  return {Size::Kind::kProduct, a, b, {}};
}
inline Size rounded_up(std::string_view size, std::string_view multiple) {
  return {Size::Kind::kRoundedUp, size, multiple, {}};
}
inline Size by_choice(std::string_view attribute, std::vector<int64_t> sizes) {
  return {Size::Kind::kByChoice, attribute, {}, std::move(sizes)};
}
inline Size one_more(std::string_view name) { return {Size::Kind::kOneMore, name, {}, {}}; }
inline Size either(std::string_view name, std::string_view otherwise) {
  return {Size::Kind::kEither, name, otherwise, {}};
}
inline Size data_dependent(std::string_view name) {
  return {Size::Kind::kDataDependent, name, {}, {}};
}

inline Shape if_flag(std::string_view flag, const Shape& flagged, Shape otherwise) {
  otherwise.flag = flag;
  otherwise.flagged_sizes = flagged.sizes;
  return otherwise;
}
// An output that the caller can turn off, which leaves it with shape [0].
inline Shape if_wanted(std::string_view flag, const Shape& wanted) {
  Shape shape = if_flag(flag, {0}, wanted);
  shape.flag_value = false;
  return shape;
}

inline OutputType fixed(DType dtype) { return {.fixed = dtype}; }
inline OutputType type_of(std::string_view input) { return {OutputType::Kind::kOfInput, input}; }
inline OutputType widest_float() { return {.kind = OutputType::Kind::kWidestFloat}; }
inline OutputType type_named_by(std::string_view attribute) {
  return {OutputType::Kind::kByChoice, attribute};
}

struct Limits {
  double minimum = -std::numeric_limits<double>::infinity();
  double maximum = std::numeric_limits<double>::infinity();
  bool required = false;
};

// Names a field of an options struct. The struct's initialiser stays the one place for its default.
template <class Options, class Field>
Attribute attribute(std::string_view name, Field Options::* field, const Limits& limits = {}) {
  constexpr bool kOptional = std::is_same_v<Field, std::optional<int64_t>>;
  using Stored = std::conditional_t<kOptional || std::is_enum_v<Field>, int64_t, Field>;
  using Kind = Attribute::Kind;
  constexpr Kind kNumber = std::is_same_v<Stored, double> ? Kind::kReal : Kind::kInteger;
  return {
      .name = name,
      .kind = std::is_same_v<Stored, bool> ? Kind::kFlag : kNumber,
      .minimum = limits.minimum,
      .maximum = limits.maximum,
      .optional = kOptional && !limits.required,
      .required = limits.required,
      .get = [field](const std::any& options) -> Attribute::Value {
        const Field& value = std::any_cast<const Options&>(options).*field;
        if constexpr (kOptional) {
          return value ? Attribute::Value(*value) : Attribute::Value();
        } else {
          return static_cast<Stored>(value);
        }
      },
      .set =
          [field](std::any& options, const Attribute::Value& value) {
            const Stored* stored = std::get_if<Stored>(&value);
            std::any_cast<Options&>(options).*field =
                stored ? static_cast<Field>(*stored) : Field{};
          },
  };
}

// An enum field, with a name for each of its values in order.
template <class Options, class Enum>
Attribute choice(std::string_view name, Enum Options::* field,
                 std::initializer_list<std::string_view> choices) {
  Attribute result = attribute(name, field, {0, static_cast<double>(choices.size() - 1)});
  result.kind = Attribute::Kind::kChoice;
  result.choices = choices;
  return result;
}

struct Gradient {
  std::string_view input;
  std::string_view name;
  Attribute wanted;
};

// The backward operator of one with a single output. It takes `grad` and then the same inputs, and
// gives each gradient its input's shape and type.
template <class Options>
Schema backward_of(Schema schema, std::string_view name, const std::vector<Gradient>& gradients,
                   bool Options::* deterministic) {
  const Output result = schema.outputs.front();
  schema.name = name;
  schema.outputs.clear();
  for (const Gradient& gradient : gradients) {
    const Input& input = *std::ranges::find(schema.inputs, gradient.input, &Input::name);
    schema.outputs.push_back({gradient.name, if_wanted(gradient.wanted.name, input.shape),
                              type_of(input.name),
                              input.name == result.memory_format_of ? input.name : ""});
    schema.attributes.push_back(gradient.wanted);
  }
  schema.attributes.push_back(attribute("deterministic", deterministic));
  schema.inputs.insert(schema.inputs.begin(), {"grad", result.shape, floats()});
  schema.default_options = Options{};
  return schema;
}

}  // namespace bevops::declare

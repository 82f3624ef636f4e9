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

// The left of an operator must be a Size already: Size("H") * "D".
inline Size operator+(const Size& a, const Size& b) { return {Size::Kind::kSum, {}, {a, b}}; }
inline Size operator-(const Size& a, const Size& b) {
  return {Size::Kind::kDifference, {}, {a, b}};
}
inline Size operator*(const Size& a, const Size& b) { return {Size::Kind::kProduct, {}, {a, b}}; }
inline Size operator/(const Size& a, const Size& b) { return {Size::Kind::kQuotient, {}, {a, b}}; }
inline Size rounded_up(const Size& size, const Size& multiple) {
  return {Size::Kind::kRoundedUp, {}, {size, multiple}};
}
inline Size element_of(std::string_view list, int64_t index) {
  return {Size::Kind::kElement, list, {}, index};
}
inline Size product_of(std::string_view list) { return {Size::Kind::kProductOfList, list}; }
inline Size by_choice(std::string_view attribute, std::vector<Size> sizes) {
  return {Size::Kind::kChosen, attribute, std::move(sizes)};
}
inline Size either(const char* name, const Size& otherwise) {
  return {Size::Kind::kFirstKnown, {}, {name, otherwise}};
}
inline Size data_dependent(std::string_view name) { return {Size::Kind::kDataDependent, name}; }

inline Shape by_rank(std::vector<Shape> alternatives) {
  Shape shape(std::initializer_list<Size>{});
  shape.kind = Shape::Kind::kByRank;
  shape.alternatives = std::move(alternatives);
  return shape;
}
inline Shape if_flag(std::string_view flag, const Shape& flagged, const Shape& otherwise) {
  Shape shape = by_rank({otherwise, flagged});
  shape.kind = Shape::Kind::kByFlag;
  shape.flag = flag;
  return shape;
}

// How many rows of a padded result are real.
inline Output real_rows() { return {"count", Shape(std::initializer_list<Size>{}), {}}; }

inline Input differentiable(Input input) {
  input.differentiable = true;
  return input;
}
inline Input narrowed_by_autocast(Input input) {
  input.narrowed = true;
  return input;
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
      .get = [field](const AnyOptions& options) -> Attribute::Value {
        const Field& value = options.as<Options>().*field;
        if constexpr (kOptional) {
          return value ? Attribute::Value(*value) : Attribute::Value();
        } else {
          return static_cast<Stored>(value);
        }
      },
      .set =
          [field](AnyOptions& options, const Attribute::Value& value) {
            const Stored* stored = std::get_if<Stored>(&value);
            options.as<Options>().*field = stored ? static_cast<Field>(*stored) : Field{};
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

template <class Options>
Attribute integer_list(std::string_view name, Dims Options::* field, int length,
                       const Limits& limits = {}) {
  Attribute result = attribute(name, field, limits);
  result.kind = Attribute::Kind::kIntegers;
  result.length = length;
  return result;
}

// For a backward operator whose fastest way adds in no fixed order. See require_determinism.
template <class Options>
Attribute deterministic() {
  return attribute("deterministic", &Options::deterministic);
}

struct Gradient {
  std::string_view input;
  std::string_view name;
  Attribute wanted;
};

// The name under which a backward operator takes the gradient of an output.
struct Incoming {
  std::string_view output;
  std::string_view name;
};

// It takes the `incoming` gradients, by default the first output's as `grad`, and then the same
// inputs. Each of its `gradients` has its input's shape and type, or shape [0] if it is not wanted.
// `more` are further attributes.
Schema backward_of(Schema schema, std::string_view name, const std::vector<Gradient>& gradients,
                   const std::vector<Attribute>& more = {}, std::vector<Incoming> incoming = {});

}  // namespace bevops::declare

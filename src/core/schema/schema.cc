#include "bevops/schema.h"

#include "core/fail.h"

namespace bevops {
namespace {

std::string bracketed(const Size& size, bool if_compound) {
  return if_compound && !size.operands.empty() ? concat("(", to_string(size), ")")
                                               : to_string(size);
}

std::string describe(const Input& input) {
  return concat(input.name, " ", to_string(input.shape), " ", join(input.types, "|", name_of),
                input.optional ? ", optional" : "", input.differentiable ? ", differentiable" : "");
}

std::string describe(const Attribute& attribute, const AnyOptions& defaults) {
  if (attribute.required) return std::string(attribute.name);
  const Attribute::Value value = attribute.get(defaults);
  if (std::holds_alternative<std::monostate>(value)) return concat(attribute.name, " = none");
  switch (attribute.kind) {
    case Attribute::Kind::kFlag:
      return concat(attribute.name, " = ", std::boolalpha, std::get<bool>(value));
    case Attribute::Kind::kInteger: return concat(attribute.name, " = ", std::get<int64_t>(value));
    case Attribute::Kind::kReal: return concat(attribute.name, " = ", std::get<double>(value));
    case Attribute::Kind::kIntegers:
      return concat(attribute.name, " = ", to_string(std::get<Dims>(value)));
    default:
      return concat(attribute.name, " = ", attribute.choices[std::get<int64_t>(value)], " (",
                    join(attribute.choices, "|", std::identity{}), ")");
  }
}

std::string describe(const Output& output) {
  return concat(output.name, " ", to_string(output.shape), " ", to_string(output.type));
}

}  // namespace

std::string to_string(const Size& size) {
  using Kind = Size::Kind;
  const auto between = [&size](std::string_view sign, bool binds_left, bool binds_right) {
    return concat(bracketed(size.operands[0], binds_left), sign,
                  bracketed(size.operands[1], binds_right));
  };
  switch (size.kind) {
    case Kind::kConstant: return concat(size.value);
    case Kind::kElement: return concat(size.name, "[", size.value, "]");
    case Kind::kProductOfList: return concat("product(", size.name, ")");
    case Kind::kChosen: return concat("columns(", size.name, ")");
    case Kind::kFirstKnown: return between(" or ", false, false);
    case Kind::kSum: return between("+", false, false);
    case Kind::kDifference: return between("-", false, true);
    case Kind::kProduct: return between("*", true, true);
    case Kind::kQuotient: return between("/", true, true);
    case Kind::kRoundedUp: return concat("round_up(", between(",", false, false), ")");
    default: return std::string(size.name);
  }
}

std::string to_string(const std::vector<Size>& sizes) {
  return concat("[", join(sizes, ",", [](const Size& size) { return to_string(size); }), "]");
}

std::string to_string(const Shape& shape) {
  const std::vector<Shape>& shapes = shape.alternatives;
  switch (shape.kind) {
    case Shape::Kind::kSizes: return to_string(shape.sizes);
    case Shape::Kind::kByFlag:
      return concat(to_string(shapes[0]), " (", to_string(shapes[1]), " if ", shape.flag, ")");
    default: return join(shapes, " or ", [](const Shape& each) { return to_string(each); });
  }
}

std::string to_string(const OutputType& type) {
  switch (type.kind) {
    case OutputType::Kind::kFixed: return std::string(name_of(type.fixed));
    case OutputType::Kind::kOfInput: return concat("type of ", type.name);
    case OutputType::Kind::kWidestFloat: return "float32, or float64 if an input is";
    default: return concat("as ", type.name, " says");
  }
}

std::string to_string(const Schema& schema) {
  std::string text(schema.name);
  for (const Input& input : schema.inputs) text += "\n  input      " + describe(input);
  for (const Attribute& attribute : schema.attributes) {
    text += "\n  attribute  " + describe(attribute, schema.default_options);
  }
  for (const Output& output : schema.outputs) text += "\n  output     " + describe(output);
  return text;
}

}  // namespace bevops

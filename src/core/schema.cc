#include "bevops/schema.h"

#include "core/fail.h"

namespace bevops {
namespace {

std::string describe(const Input& input) {
  return concat(input.name, " ", to_string(input.shape), " ", join(input.types, "|", name_of),
                input.optional ? ", optional" : "");
}

std::string describe(const Attribute& attribute, const std::any& defaults) {
  if (attribute.required) return std::string(attribute.name);
  const Attribute::Value value = attribute.get(defaults);
  if (std::holds_alternative<std::monostate>(value)) return concat(attribute.name, " = none");
  switch (attribute.kind) {
    case Attribute::Kind::kFlag:
      return concat(attribute.name, " = ", std::boolalpha, std::get<bool>(value));
    case Attribute::Kind::kInteger: return concat(attribute.name, " = ", std::get<int64_t>(value));
    case Attribute::Kind::kReal: return concat(attribute.name, " = ", std::get<double>(value));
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
  switch (size.kind) {
    case Size::Kind::kConstant: return concat(size.values[0]);
    case Size::Kind::kProduct: return concat(size.name, "*", size.other);
    case Size::Kind::kRoundedUp: return concat("round_up(", size.name, ",", size.other, ")");
    case Size::Kind::kByChoice: return concat("columns(", size.name, ")");
    case Size::Kind::kOneMore: return concat(size.name, "+1");
    case Size::Kind::kEither: return concat(size.name, " or ", size.other);
    default: return std::string(size.name);
  }
}

std::string to_string(const std::vector<Size>& sizes) {
  return concat("[", join(sizes, ",", [](const Size& size) { return to_string(size); }), "]");
}

std::string to_string(const Shape& shape) {
  if (shape.flag.empty()) return to_string(shape.sizes);
  return concat(to_string(shape.sizes), " (", to_string(shape.flagged_sizes),
                shape.flag_value ? " if " : " unless ", shape.flag, ")");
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

#include "signature.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "core/fail.h"

namespace bevops::libtorch {
namespace {

using Role = Parameter::Role;
using Type = Parameter::Type;

bool is_real(const Attribute& attribute) { return attribute.kind == Attribute::Kind::kReal; }

bool can_be_fixed(const Size& size) {
  if (size.kind == Size::Kind::kChosen) return std::ranges::any_of(size.operands, can_be_fixed);
  return size.kind != Size::Kind::kDataDependent &&
         std::ranges::all_of(size.operands, can_be_fixed);
}

bool can_have_fixed_sizes(const Shape& shape) {
  return shape.kind == Shape::Kind::kSizes
             ? std::ranges::all_of(shape.sizes, can_be_fixed)
             : std::ranges::any_of(shape.alternatives, can_have_fixed_sizes);
}

bool has_form(const Schema& schema, Form form) {
  return (!form.by_tensors || std::ranges::any_of(schema.attributes, is_real)) &&
         (!form.into || std::ranges::all_of(schema.outputs, can_have_fixed_sizes, &Output::shape));
}

Type type_of(const Attribute& attribute) {
  switch (attribute.kind) {
    case Attribute::Kind::kFlag: return Type::kFlag;
    case Attribute::Kind::kInteger: return Type::kInteger;
    case Attribute::Kind::kReal: return Type::kReal;
    case Attribute::Kind::kChoice: return Type::kText;
    default: return Type::kIntegers;
  }
}

std::string_view spelling(Type type) {
  switch (type) {
    case Type::kTensor: return "Tensor";
    case Type::kFlag: return "bool";
    case Type::kInteger: return "SymInt";
    case Type::kReal: return "float";
    case Type::kText: return "str";
    default: return "SymInt[]";
  }
}

// Numbers avoid streams, which would follow the program's locale.
std::string literal(int64_t integer) { return std::to_string(integer); }

std::string literal(double real) {
  std::array<char, 32> digits{};
  const std::string text(digits.data(), std::to_chars(digits.begin(), digits.end(), real).ptr);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string literal(bool flag) { return flag ? "True" : "False"; }

std::string literal(std::monostate /*none*/) { return "None"; }

std::string literal(const Dims& list) {
  return concat("[", join(list, ", ", [](int64_t item) { return literal(item); }), "]");
}

std::string default_of(const Schema& schema, const Attribute& attribute, Type type) {
  if (type == Type::kTensor) return "None";
  const Attribute::Value value = attribute.get(schema.default_options);
  if (const auto* choice = std::get_if<int64_t>(&value); choice && type == Type::kText)
    return concat("'", attribute.choices.at(*choice), "'");
  return std::visit([](const auto& held) { return literal(held); }, value);
}

std::string declaration(const Schema& schema, Form form, const Parameter& parameter) {
  const auto [role, index, type, optional] = parameter;
  if (role == Role::kOutput) return concat("Tensor(a", index, "!) ", schema.outputs[index].name);
  const std::string typed = concat(spelling(type), optional ? "? " : " ");
  if (role == Role::kInput) return concat(typed, schema.inputs[index].name);
  const Attribute& attribute = schema.attributes[index];
  // The compiler passes a filling operator's arguments by name, beside a `mode` of its own.
  const std::string_view name = form.into && attribute.name == "mode" ? "mode_" : attribute.name;
  if (attribute.required) return concat(typed, name);
  return concat(typed, name, "=", default_of(schema, attribute, type));
}

}  // namespace

std::vector<Parameter> parameters_of(const Schema& schema, Form form) {
  std::vector<Parameter> parameters;
  for (size_t i = 0; form.into && i < schema.outputs.size(); ++i)
    parameters.push_back({Role::kOutput, i, Type::kTensor, false});
  for (size_t i = 0; i < schema.inputs.size(); ++i)
    parameters.push_back({Role::kInput, i, Type::kTensor, schema.inputs[i].optional});
  for (size_t i = 0; i < schema.attributes.size(); ++i) {
    const Attribute& attribute = schema.attributes[i];
    if (form.by_tensors && is_real(attribute)) {
      // A tensor can have no default but None, which stands for the number's.
      parameters.push_back({Role::kAttribute, i, Type::kTensor, !attribute.required});
    } else {
      parameters.push_back({Role::kAttribute, i, type_of(attribute), attribute.optional});
    }
  }
  return parameters;
}

std::string name_in_torch(const Schema& schema, Form form) {
  return concat(schema.name, form.by_tensors ? "_by_tensors" : "", form.into ? "_into" : "");
}

std::optional<std::string> signature_of(const Schema& schema, Form form) {
  if (!has_form(schema, form)) return std::nullopt;
  const auto declare = [&](const Parameter& parameter) {
    return declaration(schema, form, parameter);
  };
  const auto result = [](const Output& output) { return concat("Tensor ", output.name); };
  return concat(name_in_torch(schema, form), "(", join(parameters_of(schema, form), ", ", declare),
                ") -> (", form.into ? "" : join(schema.outputs, ", ", result), ")");
}

}  // namespace bevops::libtorch

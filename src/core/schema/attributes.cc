#include "core/schema/attributes.h"

#include <algorithm>
#include <optional>

#include "core/fail.h"

namespace bevops {
namespace {

using Kind = Attribute::Kind;

template <class Number>
void check_range(const Schema& schema, const Attribute& attribute, Number number) {
  const auto value = static_cast<double>(number);
  if (value >= attribute.minimum && value <= attribute.maximum) return;
  if (attribute.kind == Attribute::Kind::kChoice) {
    fail(schema.name, attribute.name, " must be one of ",
         join(attribute.choices, ", ", std::identity{}), ", got number ", number);
  }
  if (value > attribute.maximum) {
    fail(schema.name, attribute.name, " must be at most ", attribute.maximum, ", got ", number);
  }
  fail(schema.name, attribute.name, " must be at least ", attribute.minimum, ", got ", number);
}

void check_list(const Schema& schema, const Attribute& attribute, const Dims& list) {
  if (attribute.length > 0 && list.size() != attribute.length) {
    fail(schema.name, attribute.name, " must have ", attribute.length, " numbers, got ",
         to_string(list));
  }
  for (const int64_t number : list) check_range(schema, attribute, number);
}

std::optional<Attribute::Value> from_integer(const Attribute& attribute, int64_t integer) {
  switch (attribute.kind) {
    case Kind::kFlag: return integer != 0;
    case Kind::kInteger: return integer;
    case Kind::kReal: return static_cast<double>(integer);
    case Kind::kChoice: return std::nullopt;
    case Kind::kIntegers: break;
  }
  Dims list;
  for (int i = 0; i < std::max(attribute.length, 1); ++i) list.push_back(integer);
  return list;
}

std::optional<Attribute::Value> converted(const Attribute& attribute, const Given& given) {
  if (const auto* integer = std::get_if<int64_t>(&given)) return from_integer(attribute, *integer);
  if (const auto* real = std::get_if<double>(&given)) {
    if (attribute.kind == Kind::kFlag) return *real != 0;
    if (attribute.kind == Kind::kReal) return *real;
  } else if (const auto* name = std::get_if<std::string_view>(&given)) {
    const auto found = std::ranges::find(attribute.choices, *name);
    if (found != attribute.choices.end()) return found - attribute.choices.begin();
  } else if (const auto* list = std::get_if<Dims>(&given)) {
    if (attribute.kind == Kind::kIntegers) return *list;
  } else if (attribute.optional && std::holds_alternative<std::monostate>(given)) {
    return Attribute::Value();
  }
  return std::nullopt;
}

std::string expectation(const Attribute& attribute) {
  switch (attribute.kind) {
    case Kind::kFlag: return "True or False";
    case Kind::kInteger: return "a 64-bit integer";
    case Kind::kReal: return "a number";
    case Kind::kIntegers: return "an integer or a list of them";
    default: return "one of " + join(attribute.choices, ", ", std::identity{});
  }
}

}  // namespace

void set_attribute(const Schema& schema, const Attribute& attribute, const Given& given,
                   const std::function<std::string()>& spell, AnyOptions& options) {
  if (const auto value = converted(attribute, given)) return attribute.set(options, *value);
  const bool is_unknown_choice =
      attribute.kind == Kind::kChoice && std::holds_alternative<std::string_view>(given);
  fail_as(is_unknown_choice ? Error::Kind::kValue : Error::Kind::kType, schema.name, attribute.name,
          " must be ", expectation(attribute), ", got ", spell());
}

void require_determinism(const Schema& schema, AnyOptions& options) {
  if (const Attribute* flag = find_attribute(schema, "deterministic")) flag->set(options, true);
}

void check_attributes(const Schema& schema, const AnyOptions& options) {
  if (!options.has_type_of(schema.default_options)) {
    fail_as(Error::Kind::kType, schema.name, "got the options of another operator");
  }
  for (const Attribute& attribute : schema.attributes) {
    const Attribute::Value value = attribute.get(options);
    if (const auto* integer = std::get_if<int64_t>(&value)) {
      check_range(schema, attribute, *integer);
    } else if (const auto* real = std::get_if<double>(&value)) {
      check_range(schema, attribute, *real);
    } else if (const auto* list = std::get_if<Dims>(&value)) {
      check_list(schema, attribute, *list);
    } else if (std::holds_alternative<std::monostate>(value) && !attribute.optional) {
      fail(schema.name, attribute.name, " must be given, got none");
    }
  }
}

const Attribute* find_attribute(const Schema& schema, std::string_view name) {
  const auto found = std::ranges::find(schema.attributes, name, &Attribute::name);
  return found == schema.attributes.end() ? nullptr : &*found;
}

}  // namespace bevops

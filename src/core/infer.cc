#include "core/infer.h"

#include <algorithm>
#include <cmath>

namespace bevops {
namespace {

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

}  // namespace

void check_attributes(const Schema& schema, const std::any& options) {
  if (options.type() != schema.default_options.type()) {
    fail_as(Error::Kind::kType, schema.name, "got the options of another operator");
  }
  for (const Attribute& attribute : schema.attributes) {
    const Attribute::Value value = attribute.get(options);
    if (const auto* integer = std::get_if<int64_t>(&value)) {
      check_range(schema, attribute, *integer);
    } else if (const auto* real = std::get_if<double>(&value)) {
      check_range(schema, attribute, *real);
    } else if (std::holds_alternative<std::monostate>(value) && !attribute.optional) {
      fail(schema.name, attribute.name, " must be given, got none");
    }
  }
}

void check_type(const Schema& schema, const Input& input, DType dtype) {
  if (std::ranges::find(input.types, dtype) != input.types.end()) return;
  fail_as(Error::Kind::kType, schema.name, input.name, " must be ",
          join(input.types, " or ", name_of), ", got ", name_of(dtype));
}

void fail_to_bind(const Schema& schema, std::string_view size) {
  const auto has_size = [size](const Input& input) {
    return std::ranges::count(input.shape.sizes, size, &Size::name) > 0;
  };
  fail_as(Error::Kind::kType, schema.name, std::ranges::find_if(schema.inputs, has_size)->name,
          " must be an array since a result has its size ", size, ", got none");
}

const Attribute* find_attribute(const Schema& schema, std::string_view name) {
  const auto found = std::ranges::find(schema.attributes, name, &Attribute::name);
  return found == schema.attributes.end() ? nullptr : &*found;
}

const std::vector<Size>& active_sizes(const Schema& schema, const Shape& shape,
                                      const std::any& options) {
  const bool flagged =
      !shape.flag.empty() &&
      std::get<bool>(find_attribute(schema, shape.flag)->get(options)) == shape.flag_value;
  return flagged ? shape.flagged_sizes : shape.sizes;
}

}  // namespace bevops

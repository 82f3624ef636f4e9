#include "options.h"

#include <nanobind/stl/string_view.h>

#include <algorithm>

#include "core/fail.h"

namespace bevops::python {
namespace {

Attribute::Value read_value(const Schema& schema, const Attribute& attribute, nb::handle value) {
  const auto reject = [&](Error::Kind kind, std::string_view expected) {
    fail_as(kind, schema.name, attribute.name, " must be ", expected, ", got ",
            nb::repr(value).c_str());
  };
  if (value.is_none() && attribute.optional) return {};
  switch (attribute.kind) {
    case Attribute::Kind::kFlag:
      if (double number = 0; nb::try_cast(value, number)) return number != 0;
      reject(Error::Kind::kType, "True or False");
      break;
    case Attribute::Kind::kInteger:
      if (int64_t integer = 0; PyIndex_Check(value.ptr()) != 0 && nb::try_cast(value, integer))
        return integer;
      reject(Error::Kind::kType, "a 64-bit integer");
      break;
    case Attribute::Kind::kReal:
      if (double real = 0; nb::try_cast(value, real)) return real;
      reject(Error::Kind::kType, "a number");
      break;
    case Attribute::Kind::kChoice:
      std::string_view name;
      const bool is_text = nb::try_cast(value, name);
      const auto found = std::ranges::find(attribute.choices, name);
      if (found != attribute.choices.end()) return found - attribute.choices.begin();
      reject(is_text ? Error::Kind::kValue : Error::Kind::kType,
             "one of " + join(attribute.choices, ", ", std::identity{}));
  }
  return {};
}

}  // namespace

std::any read_options(const Schema& schema, const nb::tuple& values, size_t first) {
  if (values.size() < first || values.size() - first > schema.attributes.size()) {
    fail_as(Error::Kind::kType, schema.name, "expected ", first, " to ",
            first + schema.attributes.size(), " arguments, got ", values.size());
  }
  std::any options = schema.default_options;
  for (size_t i = first; i < values.size(); ++i) {
    const Attribute& attribute = schema.attributes[i - first];
    attribute.set(options, read_value(schema, attribute, values[i]));
  }
  return options;
}

nb::object default_value(const Schema& schema, const Attribute& attribute) {
  if (attribute.required) return nb::none();
  return std::visit(
      [&]<class T>(const T& value) -> nb::object {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return nb::none();
        } else {
          if (attribute.choices.empty()) return nb::cast(value);
          return to_str(attribute.choices[static_cast<size_t>(value)]);
        }
      },
      attribute.get(schema.default_options));
}

}  // namespace bevops::python

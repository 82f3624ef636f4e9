#include "options.h"

#include <nanobind/stl/string_view.h>

#include <algorithm>

#include "core/fail.h"
#include "core/schema/attributes.h"

namespace bevops::python {
namespace {

// Unlike a cast, this never cuts the fraction off a tensor's number.
bool read_index(nb::handle value, int64_t& integer) {
  integer = PyNumber_AsSsize_t(value.ptr(), PyExc_OverflowError);
  if (integer != -1 || PyErr_Occurred() == nullptr) return true;
  PyErr_Clear();
  return false;
}

// Python's own numbers are told apart at once. Others, such as NumPy's, are tried in turn.
Given read_value(nb::handle value) {
  if (value.is_none()) return {};
  if (PyFloat_Check(value.ptr()) != 0) return nb::cast<double>(value);
  if (std::string_view text; nb::isinstance<nb::str>(value) && nb::try_cast(value, text))
    return text;
  if (int64_t integer = 0; PyIndex_Check(value.ptr()) != 0 && read_index(value, integer))
    return integer;
  if (double real = 0; nb::try_cast(value, real)) return real;
  if (!(nb::isinstance<nb::list>(value) || nb::isinstance<nb::tuple>(value)) ||
      nb::len(value) > kMaxRank) {
    return Unreadable{};
  }
  Dims list;
  for (const nb::handle item : value) {
    int64_t integer = 0;
    if (!read_index(item, integer)) return Unreadable{};
    list.push_back(integer);
  }
  return list;
}

}  // namespace

AnyOptions read_options(const Schema& schema, const nb::tuple& values, size_t first) {
  if (values.size() < first || values.size() - first > schema.attributes.size()) {
    fail_as(Error::Kind::kType, schema.name, "expected ", first, " to ",
            first + schema.attributes.size(), " arguments, got ", values.size());
  }
  AnyOptions options = schema.default_options;
  for (size_t i = first; i < values.size(); ++i) {
    const nb::handle value = values[i];
    const auto spell = [value] { return std::string(nb::repr(value).c_str()); };
    set_attribute(schema, schema.attributes[i - first], read_value(value), spell, options);
  }
  return options;
}

nb::object default_value(const Schema& schema, const Attribute& attribute) {
  if (attribute.required) return nb::none();
  return std::visit(
      [&]<class T>(const T& value) -> nb::object {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return nb::none();
        } else if constexpr (std::is_same_v<T, Dims>) {
          return nb::list(to_tuple(value));
        } else {
          if (attribute.choices.empty()) return nb::cast(value);
          return to_str(attribute.choices[static_cast<size_t>(value)]);
        }
      },
      attribute.get(schema.default_options));
}

}  // namespace bevops::python

// Between Python values and an operator's attributes.
#pragma once

#include "framework.h"

namespace bevops::python {

// From values[first] on, in the schema's order. Those left out keep their defaults.
AnyOptions read_options(const Schema& schema, const nb::tuple& values, size_t first = 0);

nb::object default_value(const Schema& schema, const Attribute& attribute);

}  // namespace bevops::python

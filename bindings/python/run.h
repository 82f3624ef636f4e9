#pragma once

#include "framework.h"

namespace bevops::python {

// `arguments` holds the inputs and then the attributes. `out` is None, or the arrays to fill.
// Returns the one output, or a tuple of several.
nb::object run(const Framework& framework, const Operator& op, const nb::tuple& arguments,
               nb::handle out);

}  // namespace bevops::python

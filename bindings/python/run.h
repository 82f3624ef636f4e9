#pragma once

#include "framework.h"

namespace bevops::python {

// `arguments` holds the inputs and then the attributes. Returns the one output, or a tuple of
// several. If `out` is not None but a tuple, it fills that and returns None.
nb::object run(const Framework& framework, const Operator& op, const nb::tuple& arguments,
               nb::handle out);

}  // namespace bevops::python

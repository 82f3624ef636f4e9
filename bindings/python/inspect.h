// Questions about an operator that need no data. An operand is None, or a tuple of a type's name,
// a shape and strides.
#pragma once

#include "framework.h"

namespace bevops::python {

nb::dict describe(const Schema& schema);

// Sizes may be symbolic: `algebra` has the methods that PythonSizes calls. Gives each
// output's type, shape and whether it is channels-last.
nb::list infer(const Schema& schema, const nb::list& operands, const nb::tuple& attributes,
               nb::handle algebra);

nb::dict plan(const Operator& op, const nb::list& operands, const nb::tuple& attributes,
              Device device, const Platform& platform);

}  // namespace bevops::python

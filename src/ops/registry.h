// Every operator's declaration.
#pragma once

#include "core/runtime/operator.h"

namespace bevops {

#define BEVOPS_OPERATOR(name) const Operator& name##_operator();
#include "ops/operators.inc"
#undef BEVOPS_OPERATOR

}  // namespace bevops

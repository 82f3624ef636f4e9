// Every operator's declaration.
#pragma once

#include "core/operator.h"

namespace bevops {

#define BEVOPS_OPERATOR(name) const Operator& name##_operator();
#include "ops/registry/all.inc"
#undef BEVOPS_OPERATOR

}  // namespace bevops

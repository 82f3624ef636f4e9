// Whether a plan that was made for one call serves another.
#pragma once

#include "bevops/call.h"

namespace bevops {

enum class Fit : uint8_t {
  kExact,
  kWithin,  // no axis is longer and no integer option larger; strides may differ
};

// Throws if it is neither.
Fit fit_of(const Call& call, const Call& capacity);

}  // namespace bevops

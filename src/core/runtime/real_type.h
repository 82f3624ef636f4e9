#pragma once

#include "bevops/call.h"
#include "core/views/dispatch.h"

namespace bevops {

// float64 if any input is, and else float32.
inline DType real_type_of(const Call& call) {
  DType real = DType::kFloat32;
  for (const auto& input : call.inputs()) {
    if (input) real = real_type_for(real, input->dtype);
  }
  return real;
}

}  // namespace bevops

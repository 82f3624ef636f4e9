// The runtime's tensors as bevops's arrays.
#pragma once

#include <string_view>

#include "api.h"
#include "bevops/array.h"

namespace bevops::ort {

// Errors name `op` and `name`.
ArrayView view_of(const OrtApi& api, const OrtValue& tensor, std::string_view op,
                  std::string_view name);

}  // namespace bevops::ort

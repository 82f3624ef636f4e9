// What the back ends of la_preprocess share.
#pragma once

#include "bevops/la_preprocess.h"
#include "core/runtime/operator.h"

namespace bevops::attention_layout {

inline constexpr int kArrays = 3;  // query, key and value

Backend cpu();
Backend cuda();

}  // namespace bevops::attention_layout

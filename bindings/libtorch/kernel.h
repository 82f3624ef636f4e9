#pragma once

#include <span>

#include "abi.h"
#include "bevops/call.h"
#include "signature.h"

namespace bevops::libtorch {

// Takes the arguments that `words` holds, and leaves the results there.
void run(const Operator& op, Form form, std::span<const Parameter> parameters, Word* words);

}  // namespace bevops::libtorch

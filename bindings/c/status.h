// Stops exceptions at the library's edge.
#pragma once

#include "bevops/c_api.h"

namespace bevops {

// Inside a handler: keeps the exception's message for bevops_last_error().
bevops_status status_of_current_exception() noexcept;

template <class Step>
bevops_status guarded(Step step) noexcept {
  try {
    step();
    return BEVOPS_OK;
  } catch (...) {
    return status_of_current_exception();
  }
}

}  // namespace bevops

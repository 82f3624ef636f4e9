// Makes a Backend of a kernel that is compiled once for each vector target.
#pragma once

#include "core/runtime/operator.h"

// Defines `Backend factory()`. It goes in namespace bevops, under HWY_ONCE, in the file whose
// HWY_NAMESPACE has `kernel`. The target is chosen anew for each call.
#define BEVOPS_VECTOR_BACKEND(factory, TypedPlan, planner, kernel) \
  namespace {                                                      \
  HWY_EXPORT(kernel);                                              \
  void dispatch_##kernel(const TypedPlan& plan, Job& job) {        \
    HWY_DYNAMIC_DISPATCH(kernel)(plan, job);                       \
  }                                                                \
  }                                                                \
  Backend factory() { return make_backend<TypedPlan, planner, dispatch_##kernel>(); }

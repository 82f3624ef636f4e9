#include "core/views/joined_axes.h"

#include <cassert>

#include "core/arithmetic.h"

namespace bevops {

JoinedAxes::JoinedAxes(const ArraySpec& spec, int first, int last) {
  assert(last - first <= kMostSteps);
  Step run{1, 1};
  Step* outermost = &run;
  for (int axis = last; axis >= first; --axis) {
    const Step next{spec.shape[axis], spec.strides[axis]};
    if (next.size == 1) continue;
    if (outermost->size == 1) {
      *outermost = next;
    } else if (next.stride == checked_product(outermost->size, outermost->stride) ||
               spec.elements() == 0) {
      outermost->size *= next.size;
    } else {
      outermost = &(step_[steps_++] = next);
    }
  }
  run_length_ = run.size;
  stride_ = run.stride;
}

}  // namespace bevops

#include "core/joined_axes.h"

#include <cassert>

#include "core/layout.h"

namespace bevops {

JoinedAxes::JoinedAxes(const ArraySpec& spec, int first, int last)
    : stride_(merged_stride(spec, first, last)) {
  assert(last - first <= kMostSteps);
  for (int end = last; end >= first;) {
    int start = first;
    while (!axes_merge(spec, start, end)) ++start;
    int64_t size = 1;
    for (int axis = start; axis <= end; ++axis) size *= spec.shape[axis];
    if (end == last) {
      run_length_ = size;
    } else {
      step_[steps_++] = {size, merged_stride(spec, start, end)};
    }
    end = start - 1;
  }
}

}  // namespace bevops

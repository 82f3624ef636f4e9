// Binary search, on the host or on a device.
#pragma once

#include "bevops/plan.h"
#include "core/arithmetic.h"

namespace bevops {

// The first place in `range` where holds(place) is false. It is false at every later one too.
template <class Predicate>
BEVOPS_HOST_DEVICE int64_t end_of_run(Range range, Predicate holds) {
  while (range.begin < range.end) {
    const int64_t middle = range.begin + ((range.end - range.begin) / 2);
    if (holds(middle)) {
      range.begin = middle + 1;
    } else {
      range.end = middle;
    }
  }
  return range.begin;
}

}  // namespace bevops

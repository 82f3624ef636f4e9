// Counts what a program takes from the heap, on every thread.
#pragma once

#include <cstdint>

namespace bevops::testing {

int64_t allocations_so_far();

template <class Step>
int64_t allocations_in(Step step) {
  const int64_t before = allocations_so_far();
  step();
  return allocations_so_far() - before;
}

}  // namespace bevops::testing

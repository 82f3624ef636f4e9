// What planners share: choosing how many workers to wake, and which inputs to copy.
#pragma once

#include <algorithm>
#include <cstdint>

#include "bevops/call.h"
#include "core/arithmetic.h"
#include "core/runtime/workspace.h"
#include "core/views/layout.h"

namespace bevops {

// Splits tasks between as many cores as the estimated work, in CPU cycles, can keep busy.
Split split_tasks(int64_t tasks, double cycles, const Platform& platform);
int64_t useful_workers(double cycles, const Platform& platform);

// Between at most `workers`, for a number of tasks that the plan does not hold.
inline Split split_between(int64_t workers, int64_t tasks) {
  return {tasks, std::clamp<int64_t>(tasks, 1, workers)};
}

// The layout in which the kernel will see an input: its own if axes `first` to `last` merge, and
// otherwise that of a row-major copy, which the plan then makes room for. Other axes that are
// broadcast stay so.
ArraySpec with_merged_axes(Plan& plan, const Call& call, int input, int first, int last);

// The same for a CPU kernel that walks those axes as JoinedAxes. They are then left apart where a
// copy would hold repeats, or much that is never read. On other devices they are always merged.
ArraySpec with_joinable_axes(Plan& plan, const Call& call, int input, int first, int last,
                             bool seldom_read = false);

// The product of sizes, for estimates that must not overflow.
template <class... Sizes>
constexpr double approximate_product(Sizes... sizes) {
  return (static_cast<double>(sizes) * ...);
}

// The `index`-th piece when `count` items are cut into pieces of `size`.
inline Range piece(int64_t index, int64_t size, int64_t count) {
  return {index * size, std::min(count, (index + 1) * size)};
}

}  // namespace bevops

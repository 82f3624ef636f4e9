#include "core/runtime/planning.h"

#include <algorithm>

namespace bevops {
namespace {

// About what it costs the caller to wake a thread. If that one is late, the caller does its tasks.
constexpr double kMinCyclesPerWorker = 25'000;

}  // namespace

int64_t useful_workers(double cycles, const Platform& platform) {
  return static_cast<int64_t>(std::clamp<double>(cycles / kMinCyclesPerWorker, 1, platform.cores));
}

Split split_tasks(int64_t tasks, double cycles, const Platform& platform) {
  return split_between(useful_workers(cycles, platform), tasks);
}

ArraySpec with_merged_axes(Plan& plan, const Call& call, int input, int first, int last) {
  const ArraySpec& spec = call.input(input);
  if (axes_merge(spec, first, last)) return spec;
  const ArraySpec copied =
      without_repeats(without_repeats(spec, 0, first - 1), last + 1, spec.rank() - 1);
  plan.staged.push_back({input, reserve<std::byte>(plan, copied.bytes()).offset, copied.shape});
  return broadcast_from(copied.shape, spec);
}

ArraySpec with_joinable_axes(Plan& plan, const Call& call, int input, int first, int last,
                             bool seldom_read) {
  const ArraySpec& spec = call.input(input);
  if (call.device().is_cpu() && (seldom_read || repeats_along(spec, first, last))) return spec;
  return with_merged_axes(plan, call, input, first, last);
}

}  // namespace bevops

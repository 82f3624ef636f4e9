#include "ops/points/farthest_point_sample/cpu_plan.h"

#include <algorithm>

#include "core/views/dispatch.h"

namespace bevops::farthest {
namespace {

constexpr int64_t kMinLeafSize = 256;
// One more level of the tree costs about as much as this many picks that visit every point.
constexpr int64_t kPicksPerLevel = 12;
constexpr double kCyclesPerPick = 400;

}  // namespace

void plan_on_cpu(SamplePlan& plan, const Call& call, const Platform& platform) {
  plan.scenes_share_points = repeats_along(call.input(kPoints), 0, 0);
  const ArraySpec points = plan.scenes_share_points ? without_repeats(call.input(kPoints), 0, 0)
                                                    : with_merged_axes(plan, call, kPoints, 0, 1);
  const DType real = real_type_for(points.dtype);
  const ArraySpec& picks = call.outputs()[0];
  const int64_t size = call.input(kPoints).shape[0] * points.shape[1];
  const int64_t leaf_size =
      std::max(kMinLeafSize, kPicksPerLevel * size / std::max<int64_t>(picks.elements(), 1));
  plan.forest = {plan, points, real, leaf_size, platform};
  plan.variant = "pruned_leaves";
  plan.tile = {{"points", leaf_size}};
  plan.tile_bytes = std::min(checked_product(leaf_size, plan.forest.dimensions + 1, size_of(real)),
                             platform.fast_memory_bytes);
  plan.split = split_tasks(
      picks.shape[0],
      approximate_product(picks.elements(), kCyclesPerPick) + approximate_product(size), platform);
  plan.distances = reserve(plan, real, column_pitch(points.shape[1]), plan.split.workers);
}

}  // namespace bevops::farthest

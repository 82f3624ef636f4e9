#include "ops/voxel_reduce/cpu_plan.h"

#include <algorithm>

#include "core/dispatch.h"
#include "cpu/lanes.h"

namespace bevops::reduction {
namespace {

constexpr int64_t kMaxBlockChannels = 128;
constexpr int64_t kTileBytes = 8 << 10;
constexpr double kCyclesPerRow = 8;

}  // namespace

void plan_on_cpu(ReducePlan& plan, const Call& call, const Platform& platform) {
  const bool backward = is_backward(call);
  const ArraySpec& features = backward ? call.input(kSavedFeatures) : call.input(kFeatures);
  const int64_t points = features.shape[0];
  plan.real = real_type_for(features.dtype, call.input(0).dtype);
  plan.channels = features.shape[1];
  const int64_t blocks = std::max<int64_t>(ceil_div(plan.channels, kMaxBlockChannels), 1);
  const int64_t block = std::max<int64_t>(ceil_div(plan.channels, blocks), 1);
  plan.block_channels = round_up(block, block <= kMaxLanes - 4 ? 4 : kMaxLanes);
  const int64_t row_bytes = plan.block_channels * size_of(plan.real);
  plan.tile_rows = kTileBytes / row_bytes;
  plan.variant = "sorted_groups";
  plan.tile = {{"rows", plan.tile_rows}, {"channels", plan.block_channels}};
  plan.tile_bytes = 2 * plan.tile_rows * row_bytes;
  plan.split = split_tasks(
      ceil_div(points, plan.tile_rows),
      approximate_product(points, kCyclesPerRow + (approximate_product(plan.channels) / 2)),
      platform);

  plan.groups = {plan, call, platform};
  plan.rows = reserve(plan, kTileBytes, plan.split.workers);
  plan.totals = reserve(plan, kTileBytes, plan.split.workers);
  if (!backward) return;
  plan.picks = reserve(plan, plan.tile_rows * size_of(DType::kInt64), plan.split.workers);
  if (reduction_of(call) == Reduction::kMax)
    plan.winners = reserve(plan, call.input(kGrad).shape[0] * row_bytes, blocks);
}

}  // namespace bevops::reduction

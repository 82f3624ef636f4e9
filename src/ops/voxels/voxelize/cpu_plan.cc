#include "ops/voxels/voxelize/cpu_plan.h"

#include "core/views/dispatch.h"
#include "cpu/coordinate_map.h"

namespace bevops::voxels {
namespace {

constexpr double kCyclesPerPoint = 3;

}  // namespace

void plan_on_cpu(VoxelPlan& plan, const Call& call, const Platform& platform) {
  const ArraySpec& points = call.input(kPoints);
  const int64_t count = points.shape[0];
  const auto& options = call.options<Options>();
  plan.variant = is_coords_only(call) ? "tiles" : "hashed_cells";
  plan.tile = {{"points", kTilePoints}};
  plan.tile_bytes = (kAxes + 1) * kTilePoints * size_of(real_type_for(points.dtype));
  plan.split = split_tasks(ceil_div(count, kTilePoints),
                           approximate_product(count, kCyclesPerPoint), platform);
  if (is_coords_only(call)) return;

  plan.scene_workers = options.in_scenes ? plan.split.workers : 1;
  plan.map = {plan, count, plan.scene_workers};
  plan.points = reserve<int32_t>(plan, count);
}

}  // namespace bevops::voxels

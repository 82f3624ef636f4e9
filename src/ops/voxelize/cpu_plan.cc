#include "ops/voxelize/cpu_plan.h"

#include <bit>

#include "core/dispatch.h"

namespace bevops::voxels {
namespace {

constexpr int kSparseness = 3;
constexpr double kCyclesPerPoint = 3;

}  // namespace

int table_bits(int64_t voxels) {
  return static_cast<int>(std::bit_width(static_cast<uint64_t>((kSparseness * voxels) + 1)));
}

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
  plan.keys = reserve(plan, count * size_of(DType::kInt64));
  plan.indices = reserve(plan, count * size_of(DType::kInt32));
  plan.voxels = reserve(plan, count * static_cast<int64_t>(sizeof(Voxel)));
  plan.table =
      reserve(plan, size_of(DType::kInt32) << table_bits(std::min(count, options.max_voxels)),
              plan.scene_workers);
}

}  // namespace bevops::voxels

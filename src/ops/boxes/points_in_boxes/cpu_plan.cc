#include "ops/boxes/points_in_boxes/cpu_plan.h"

#include <algorithm>

namespace bevops::containment {
namespace {

constexpr int64_t kLongestTile = 1 << 13;
constexpr int64_t kShortestTile = 1 << 10;
constexpr int kMostHalvings = 10;
constexpr double kCyclesPerPoint = 5;
constexpr double kCyclesPerPair = 0.02;

}  // namespace

void plan_on_cpu(ContainmentPlan& plan, const Call& call, const Platform& platform) {
  const ContainmentProblem problem(call);
  const int64_t real_bytes = size_of(problem.real);
  // The lists of all depths together are about twice as long as the first.
  const int64_t point_bytes = 2 * kPointFields * real_bytes;
  const int64_t box_bytes =
      rotated::BoxTile::bytes_per_box(true) + (2 * kBoundsFields * real_bytes);
  const auto fit = [&](int64_t count, int64_t bytes) {
    return std::clamp<int64_t>(count, 1,
                               std::min(kLongestTile, platform.fast_memory_bytes / 2 / bytes));
  };
  // Long tiles of points pay only when they must share out many boxes.
  const int64_t wanted =
      std::clamp(16 * std::min(problem.boxes, kLongestTile), kShortestTile, kLongestTile);
  plan.tile_points = fit(std::min(problem.points, wanted), point_bytes);
  plan.tile_boxes = fit(problem.boxes, box_bytes);
  plan.halvings = plan.tile_boxes > kFewBoxes && plan.tile_points > kFewPoints ? kMostHalvings : 0;

  plan.variant = plan.halvings > 0 ? "halving" : "direct";
  plan.tile = {{"points", plan.tile_points}, {"boxes", plan.tile_boxes}};
  plan.tile_bytes = (plan.tile_points * point_bytes) + (plan.tile_boxes * box_bytes);
  plan.split = split_tasks(
      checked_product(problem.scenes, ceil_div(problem.points, plan.tile_points)),
      approximate_product(problem.scenes, problem.points,
                          kCyclesPerPoint + approximate_product(problem.boxes, kCyclesPerPair)) +
          approximate_product(problem.scenes, problem.boxes, rotated::kCyclesPerPreparedBox),
      platform);
  const int64_t workers = plan.split.workers;
  const int64_t point_pitch = column_pitch(plan.tile_points);
  const int64_t box_pitch = column_pitch(plan.tile_boxes);
  plan.prepared =
      reserve<std::byte>(plan, box_pitch * rotated::BoxTile::bytes_per_box(true), workers);
  plan.point_lists =
      reserve(plan, problem.real, (plan.halvings + 1) * kPointFields * point_pitch, workers);
  plan.box_lists =
      reserve(plan, problem.real, (plan.halvings + 2) * kBoundsFields * box_pitch, workers);
  plan.hits = reserve(plan, problem.real, point_pitch, workers);
  plan.sparse_workspace = true;
}

}  // namespace bevops::containment

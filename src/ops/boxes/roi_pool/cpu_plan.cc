#include "ops/boxes/roi_pool/cpu_plan.h"

namespace bevops::roi_pool {
namespace {

constexpr double kCyclesPerPair = 0.4;
constexpr double kCyclesPerResult = 0.3;

void plan_cells(PoolPlan& plan, bool backward) {
  const PoolProblem& problem = plan.problem;
  const int64_t workers = plan.split.workers;
  plan.cells = reserve<int32_t>(plan, problem.points + kMaxLanes, workers);
  plan.entries = reserve<uint64_t>(plan, problem.points, 2 * workers);
  const int64_t occupied = std::min(problem.cells, problem.points);
  plan.starts = reserve<int64_t>(plan, occupied + 1, workers);
  plan.occupied = reserve<int64_t>(plan, occupied, workers);
  // No span is a task of its own here.
  plan.segments = {plan, {0, problem.channels}, problem.real, workers};
  if (!backward) return;
  plan.grads = reserve<double>(plan, checked_product(occupied, problem.channels), workers);
  plan.winners = reserve<int32_t>(plan, occupied * problem.channels, workers);
  plan.sums = reserve<double>(plan, checked_product(problem.points, problem.channels), workers);
}

}  // namespace

void plan_on_cpu(PoolPlan& plan, const Call& call, const Platform& platform) {
  const PoolProblem& problem = plan.problem = {plan, call};
  const bool backward = form(call).grad >= 0;
  const ArraySpec& points = call.input(form(call).points);
  plan.distinct_scenes = rotated::scenes_in(without_repeats(points, 0, points.rank() - 3));
  plan.pitch = column_pitch(round_up(problem.points, PoolPlan::kMarkedTogether));
  // split_columns fills a fourth.
  plan.columns = reserve(plan, problem.real, 4 * plan.pitch, plan.distinct_scenes);

  const int64_t tasks = backward ? 1 : ceil_div(problem.boxes, PoolPlan::kBoxesPerTask);
  plan.variant = "box_by_box";
  plan.tile = {{"boxes", PoolPlan::kBoxesPerTask}};
  plan.split = split_tasks(
      checked_product(problem.scenes, tasks),
      approximate_product(problem.scenes, problem.boxes, problem.points, kCyclesPerPair) +
          approximate_product(call.outputs()[0].elements(), kCyclesPerResult),
      platform);
  const int64_t workers = plan.split.workers;
  plan.prepared =
      reserve<std::byte>(plan, kMaxLanes * rotated::BoxTile::bytes_per_box(true), workers);
  plan.members = reserve<int64_t>(plan, problem.points + 1, workers);
  if (form(call).has_cells) return plan_cells(plan, backward);
  plan.rows = reserve(plan, problem.real, checked_product(PoolPlan::kRowsPerCopy, problem.channels),
                      workers);
}

}  // namespace bevops::roi_pool

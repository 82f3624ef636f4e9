#include "ops/boxes/overlap/cpu_plan.h"

#include <algorithm>
#include <array>

namespace bevops::box_overlap {
namespace {

using rotated::BoxTile;
using rotated::kCyclesPerPreparedBox;
using rotated::kFields;

constexpr int64_t kTileShareOfFastMemory = 4;
// Boxes that are used only a few times should not leave L1 in between.
constexpr int64_t kShortTile = 128;
constexpr int64_t kPairsPerTask = 1 << 15;
// Between a pair that the bounding circles settle and one that overlaps.
constexpr double kCyclesPerPair = 1.5;

constexpr std::array<std::string_view, 3> kVariants = {"lanes_across_b", "lanes_across_a",
                                                       "aligned"};

// The backward pass.
constexpr int64_t kLongestRun = 256;
constexpr int64_t kShortestSegment = 128;
constexpr int64_t kTasksToShare = 64;
constexpr double kCyclesPerGradient = 3;

GradientSide plan_side(int64_t own, int64_t other, int64_t run) {
  GradientSide side;
  side.lanes_across_own = own >= std::min(other, kMaxLanes);
  const int64_t most_segments = ceil_div(kTasksToShare * kLongestRun, std::max(own, kLongestRun));
  side.segment = round_up(std::max(ceil_div(other, most_segments), int64_t{1}), kShortestSegment);
  side.segments = std::max<int64_t>(ceil_div(other, side.segment), 1);
  // With lanes across the other side, each box has a whole vector of sums.
  side.own_tile = side.lanes_across_own ? run : run / kMaxLanes;
  side.other_tile = side.lanes_across_own ? kMaxLanes : run;
  side.tasks = ceil_div(own, side.own_tile) * side.segments;
  return side;
}

}  // namespace

void plan_on_cpu(OverlapPlan& plan, const Call& call, const Platform& platform) {
  const OverlapProblem problem(call);
  const auto [count_a, count_b] = problem.counts;
  const int64_t box_bytes = BoxTile::bytes_per_box(problem.reading.solid);
  const int64_t result_bytes = size_of(call.outputs()[0].dtype);
  const int64_t lanes = platform.vector_bytes / result_bytes;
  const int64_t longest = platform.fast_memory_bytes / kTileShareOfFastMemory / box_bytes;
  const auto fit = [longest](int64_t count, int64_t wanted) {
    return std::clamp<int64_t>(std::min(count, wanted), 1, longest);
  };

  plan.tile_a = plan.tile_b = fit(count_a, kShortTile);
  int64_t tiles_of_b = 1;
  double pairs = approximate_product(count_a);
  if (problem.aligned) {
    plan.pairing = Pairing::kAligned;
  } else {
    // A few boxes in b would leave most lanes idle.
    const bool narrow = 2 * count_b <= lanes && count_a > count_b;
    plan.pairing = narrow ? Pairing::kLanesAcrossA : Pairing::kLanesAcrossB;
    plan.tile_b = fit(count_b, count_a < kMaxLanes ? 2 * kShortTile : longest / lanes * lanes);
    plan.tile_a = fit(count_a, std::clamp(kPairsPerTask / plan.tile_b, kMaxLanes, kShortTile));
    tiles_of_b = ceil_div(count_b, plan.tile_b);
    pairs *= approximate_product(count_b);
  }

  plan.variant = kVariants.at(static_cast<size_t>(plan.pairing));
  plan.tile = {{"boxes_a", plan.tile_a}, {"boxes_b", plan.tile_b}};
  plan.tile_bytes = (plan.tile_a + plan.tile_b) * box_bytes;
  plan.split = split_tasks(
      ceil_div(count_a, plan.tile_a) * tiles_of_b,
      (pairs * kCyclesPerPair) + approximate_product(count_a + count_b, kCyclesPerPreparedBox),
      platform);
  plan.boxes_a =
      reserve<std::byte>(plan, column_pitch(plan.tile_a) * box_bytes, plan.split.workers);
  plan.boxes_b =
      reserve<std::byte>(plan, column_pitch(plan.tile_b) * box_bytes, plan.split.workers);
  plan.column = reserve(plan, problem.real, plan.tile_a, plan.split.workers);
}

void plan_backward_on_cpu(GradientPlan& plan, const Call& call, const Platform& platform) {
  const OverlapProblem problem(call);
  const auto [count_a, count_b] = problem.counts;
  const int64_t box_bytes = BoxTile::bytes_per_box(problem.reading.solid);
  const int64_t real_bytes = size_of(problem.real);
  const int64_t grad_rows = problem.aligned ? 1 : kMaxLanes;
  const int64_t lane_bytes = (2 * box_bytes) + ((grad_rows + (2 * kFields)) * real_bytes);
  const int64_t run = std::min(platform.fast_memory_bytes / lane_bytes / kMaxLanes * kMaxLanes,
                               problem.aligned ? kShortTile : kLongestRun);

  int64_t tasks = 0;
  double cycles = approximate_product(count_a + count_b, 2 * kCyclesPerPreparedBox);
  if (problem.aligned) {
    plan.sides[0].own_tile = run;
    tasks = ceil_div(count_a, run);
  }
  for (int own = 0; own < 2 && !problem.aligned; ++own) {
    if (!problem.wanted[own]) continue;
    GradientSide& side = plan.sides[own] =
        plan_side(problem.counts[own], problem.counts[1 - own], run);
    if (side.segments > 1) {
      side.partial_sums =
          reserve(plan, problem.real, kFields * column_pitch(problem.counts[own]), side.segments);
    }
    tasks += side.tasks;
    cycles += approximate_product(count_a, count_b, kCyclesPerGradient);
  }

  plan.variant = problem.aligned ? "aligned" : "all_pairs";
  plan.tile = {{"pairs", run}};
  plan.tile_bytes = run * lane_bytes;
  plan.split = split_tasks(tasks, cycles, platform);
  plan.pitch = column_pitch(run);
  plan.boxes_a = reserve<std::byte>(plan, plan.pitch * box_bytes, plan.split.workers);
  plan.boxes_b = reserve<std::byte>(plan, plan.pitch * box_bytes, plan.split.workers);
  plan.grad = reserve(plan, problem.real, plan.pitch * grad_rows, plan.split.workers);
  plan.sums = reserve(plan, problem.real, plan.pitch * kFields, plan.split.workers);
  plan.numbers = reserve(plan, problem.real, plan.pitch * kFields, plan.split.workers);
}

}  // namespace bevops::box_overlap

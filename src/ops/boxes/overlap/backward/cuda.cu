// The gradients of all pairs' overlap on CUDA. A team of threads owns one box's sum over a segment
// of the other array, so there are no atomics and every run gives the same bits.
#include "core/views/dispatch.h"
#include "ops/boxes/overlap/pairs.cuh"

namespace bevops::gpu {
namespace {

// Enough to fill a large GPU.
constexpr int64_t kWantedThreads = 1 << 17;
constexpr int64_t kFewestPairsPerThread = 2;

struct GradientSide {
  int team_shift = 0;
  int64_t segment = 1;
  int64_t segments = 1;
  NumberRegion partial_sums;
};

struct GradientPlan : Plan {
  std::array<GradientSide, 2> sides;
  Region<PreparedBox> prepared;
};

template <class Real>
struct SumSlopes {
  static constexpr int kResidentBlocks = sizeof(Real) == 4 ? 2 : 1;

  const PreparedBox* own;
  const PreparedBox* other;
  int64_t own_count, other_count;
  GradientSide side;
  ConstMatrix grad;
  OverlapMode mode;
  bool swapped;
  BoxRow<Real>* partial_sums;
  GradientRows rows;

  // Spare teams get a segment past the end.
  __device__ void operator()(int64_t block) const {
    const Team team(block, side.team_shift);
    const int64_t i = team.item % own_count;
    const int64_t first = team.item / own_count * side.segment;
    const int64_t end = std::min(other_count, first + side.segment);
    const bool solid = rows.reading.solid;
    BoxRow<Real> sums{};
    for (int64_t j = first + team.lane; j < end; j += team.size) {
      const SolidBox<Real>& a = own[i].template in<Real>();
      const SolidBox<Real>& b = other[j].template in<Real>();
      if (circles_are_apart(a.box, b.box)) continue;
      add_slopes(sums, pair_of(a, b, solid), wide_pair(own[i], other[j], solid), mode, swapped,
                 load<Real>(grad, i, j));
    }
    sums = team.sum(sums);
    if (team.lane != 0 || team.item >= own_count * side.segments) return;
    if (side.segments == 1) return rows.write(i, sums);
    partial_sums[team.item] = sums;
  }
};

template <class Real>
struct JoinSegments {
  const BoxRow<Real>* partial_sums;
  int64_t count, segments;
  int team_shift;
  GradientRows rows;

  __device__ void operator()(int64_t block) const {
    const Team team(block, team_shift);
    BoxRow<Real> sums{};
    for (int64_t segment = team.lane; segment < segments && team.item < count;
         segment += team.size) {
      add_to(sums, partial_sums[(segment * count) + team.item]);
    }
    sums = team.sum(sums);
    if (team.lane == 0 && team.item < count) rows.write(team.item, sums);
  }
};

void plan(GradientPlan& plan, const Call& call, const Platform& platform) {
  const OverlapProblem problem(call);
  if (problem.aligned) return plan_aligned_pairs(plan, problem, platform);
  int64_t blocks = 0;
  for (const int own : {0, 1}) {
    GradientSide& side = plan.sides[own];
    const int64_t count = std::max<int64_t>(problem.counts[own], 1);
    const int64_t others = std::max<int64_t>(problem.counts[1 - own], 1);
    if (!problem.wanted[own]) continue;
    // Neighbouring threads read neighbouring elements of a row-major `grad`.
    side.team_shift = own == 0 || count < kWarpSize ? shift_for(others, kWarpSize) : 0;
    const int64_t most_segments = ceil_div(kWantedThreads >> side.team_shift, count);
    side.segment =
        std::max(ceil_div(others, most_segments), kFewestPairsPerThread << side.team_shift);
    side.segments = ceil_div(others, side.segment);
    if (side.segments > 1) {
      side.partial_sums = reserve(plan, problem.real, side.segments * count * kFields);
    }
    blocks += blocks_for(checked_product(count, side.segments, 1 << side.team_shift));
  }
  plan.variant = "all_pairs";
  plan.tile = {{"boxes_a", plan.sides[1].segment}, {"boxes_b", plan.sides[0].segment}};
  plan.split = split_blocks(blocks, platform);
  plan.prepared = reserve_prepared_sides(plan, problem);
}

template <class Real>
void run_side(const GradientSide& side, const Job& job, const OverlapProblem& problem, int own,
              const std::array<const PreparedBox*, 2>& boxes) {
  const int64_t count = problem.counts[own];
  auto* const partial_sums = job.at<BoxRow<Real>>(side.partial_sums);
  const GradientRows rows(job, problem, own);
  launch(job,
         SumSlopes<Real>{boxes[own], boxes[1 - own], count, problem.counts[1 - own], side,
                         problem.grad[own], problem.mode, own == 1, partial_sums, rows},
         blocks_for((count * side.segments) << side.team_shift));
  if (side.segments == 1) return;
  const int shift = shift_for(side.segments, kWarpSize);
  launch(job, JoinSegments<Real>{partial_sums, count, side.segments, shift, rows},
         blocks_for(count << shift));
}

void run(const GradientPlan& plan, Job& job) {
  const OverlapProblem problem(job.call);
  if (problem.aligned) return find_aligned_gradients(job, problem);
  const auto boxes = prepare_sides(job, problem, plan.prepared);
  with_real_type(problem.real, [&]<class Real>() {
    for (const int own : {0, 1}) {
      if (problem.wanted[own]) run_side<Real>(plan.sides[own], job, problem, own, boxes);
    }
  });
}

}  // namespace
}  // namespace bevops::gpu

bevops::Backend bevops::box_overlap::cuda_backward() {
  return make_backend<gpu::GradientPlan, gpu::plan, gpu::run>();
}

// The gradients of box overlap on CUDA. A team of threads owns one box's sum over a segment of the
// other array, so there are no atomics and every run gives the same bits.
#include <numbers>

#include "core/dispatch.h"
#include "cuda/launch.cuh"
#include "ops/boxes_overlap_bev/prepared_pairs.cuh"

namespace bevops::gpu {
namespace {

using rotated::kFields;

#include "ops/boxes_overlap_bev/backward/gradient.inc"

// Enough to fill a large GPU.
constexpr int64_t kWantedThreads = 1 << 17;
constexpr int64_t kFewestPairsPerThread = 8;

struct GradientSide {
  int team_shift = 0;
  int64_t segment = 1;
  int64_t segments = 1;
  Region partial_sums;
};

struct GradientPlan : Plan {
  std::array<GradientSide, 2> sides;
  Region prepared;
};

// The boxes whose gradient is wanted, and where it goes.
struct GradientRows {
  rotated::BoxReading reading;
  ConstMatrix boxes;
  Matrix gradient;

  template <class Real>
  BEVOPS_LANEWISE void write(int64_t row, const BoxRow<Real>& slopes) const {
    const BoxRow<Real> found =
        gradient_of_row(reading, load_box_row<Real>(reading, boxes, row), slopes);
    BEVOPS_UNROLL
    for (int field = 0; field < kFields; ++field) {
      if (reading.holds(field)) store(gradient, row, reading.column_of(field), found.at[field]);
    }
  }
};

template <class Real, class Added>
BEVOPS_LANEWISE void add_to(BoxRow<Real>& sums, const BoxRow<Added>& slopes) {
  BEVOPS_UNROLL
  for (int field = 0; field < kFields; ++field)
    sums.at[field] += static_cast<Real>(slopes.at[field]);
}

template <class Real>
struct SumSlopes {
  PreparedSide own, other;
  GradientSide side;
  ConstMatrix grad;
  OverlapMode mode;
  bool aligned, swapped;
  BoxRow<Real>* partial_sums;
  GradientRows rows;

  BEVOPS_LANEWISE void add_pair(BoxRow<Real>& sums, int64_t i, int64_t j) const {
    const PreparedBox& a = own.boxes[i];
    const PreparedBox& b = other.boxes[j];
    if (circles_are_apart(a.in<Real>().box, b.in<Real>().box)) return;
    const auto weight = load<Real>(grad, own.first + i, j);
    if (weight == 0) return;
    const bool solid = rows.reading.solid;
    if constexpr (sizeof(Real) == 4) {
      const BoxPair<float> pair = pair_of(a.narrow, b.narrow, solid);
      const PairSlopes<float> found = find_slopes(pair, mode, swapped, weight);
      if (!needs_double(pair, found.separation)) return add_to(sums, found.slopes);
    }
    add_to(sums, find_slopes<double>(pair_of(a.wide, b.wide, solid), mode, swapped, weight).slopes);
  }

  __device__ void operator()(int64_t block) const {
    const Team team(block, side.team_shift);
    if (team.item >= own.count * side.segments) return;
    const int64_t i = team.item % own.count;
    const int64_t first = aligned ? i : team.item / own.count * side.segment;
    const int64_t end = std::min(other.count, first + side.segment);
    BoxRow<Real> sums{};
    for (int64_t j = first + team.lane; j < end; j += team.size) add_pair(sums, i, j);
    BEVOPS_UNROLL
    for (Real& sum : sums.at) sum = team.sum(sum);
    if (team.lane != 0) return;
    if (side.segments == 1) return rows.write(own.first + i, sums);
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
    if (team.item >= count) return;
    BoxRow<Real> sums{};
    for (int64_t segment = team.lane; segment < segments; segment += team.size) {
      add_to(sums, partial_sums[(segment * count) + team.item]);
    }
    BEVOPS_UNROLL
    for (Real& sum : sums.at) sum = team.sum(sum);
    if (team.lane == 0) rows.write(team.item, sums);
  }
};

void plan(GradientPlan& plan, const Call& call, const Platform& platform) {
  const OverlapProblem problem(call);
  int64_t blocks = 0;
  for (const int own : {0, 1}) {
    GradientSide& side = plan.sides[own];
    const int64_t count = std::max<int64_t>(problem.counts[own], 1);
    const int64_t others = std::max<int64_t>(problem.counts[1 - own], 1);
    if (!problem.wanted[own]) continue;
    if (!problem.aligned) {
      // Neighbouring threads read neighbouring elements of a row-major `grad`.
      side.team_shift = own == 0 || count < kWarpSize ? shift_for(others, kWarpSize) : 0;
      const int64_t most_segments = ceil_div(kWantedThreads >> side.team_shift, count);
      side.segment =
          std::max(ceil_div(others, most_segments), kFewestPairsPerThread << side.team_shift);
      side.segments = ceil_div(others, side.segment);
    }
    if (side.segments > 1) {
      side.partial_sums = reserve(plan, side.segments * count * kFields * size_of(problem.real));
    }
    blocks += blocks_for(checked_product(count, side.segments, 1 << side.team_shift));
  }
  plan.variant = problem.aligned ? "aligned" : "all_pairs";
  plan.tile = {{"boxes_a", plan.sides[1].segment}, {"boxes_b", plan.sides[0].segment}};
  plan.split = split_blocks(blocks, platform);
  plan.prepared = reserve_prepared_pairs(plan, problem);
}

template <class Real>
void run_side(const GradientSide& side, const Job& job, const OverlapProblem& problem, int own,
              const PreparedSide& owned, const PreparedSide& others) {
  if (!problem.wanted[own]) return;
  auto* const partial_sums = job.at<BoxRow<Real>>(side.partial_sums);
  const GradientRows rows{problem.reading, problem.boxes[own],
                          matrix_of(job.outputs[own], problem.reading.columns, 1)};
  launch(job,
         SumSlopes<Real>{owned, others, side, problem.grad[own], problem.mode, problem.aligned,
                         own == 1, partial_sums, rows},
         blocks_for((owned.count * side.segments) << side.team_shift));
  if (side.segments == 1) return;
  const int shift = shift_for(side.segments, kWarpSize);
  launch(job, JoinSegments<Real>{partial_sums, owned.count, side.segments, shift, rows},
         blocks_for(owned.count << shift));
}

void run(const GradientPlan& plan, Job& job) {
  const OverlapProblem problem(job.call);
  with_prepared_pairs(job, problem, plan.prepared,
                      [&](const PreparedSide& a, const PreparedSide& b) {
                        with_real_type(problem.real, [&]<class Real>() {
                          run_side<Real>(plan.sides[0], job, problem, 0, a, b);
                          run_side<Real>(plan.sides[1], job, problem, 1, b, a);
                        });
                      });
}

}  // namespace
}  // namespace bevops::gpu

bevops::Backend bevops::box_overlap::cuda_backward() {
  return make_backend<gpu::GradientPlan, gpu::plan, gpu::run>();
}

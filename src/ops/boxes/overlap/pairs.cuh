// One pair of boxes on CUDA, in either pass. wide() gives the same pair in double, for the few that
// float cannot settle.
#pragma once

#include <numbers>

#include "ops/boxes/common/prepare.cuh"
#include "ops/boxes/overlap/problem.h"

namespace bevops::gpu {

using box_overlap::OverlapProblem;
using rotated::kFields;

#include "ops/boxes/overlap/backward/gradient.inc"

BEVOPS_LANEWISE auto wide_pair(const PreparedBox& a, const PreparedBox& b, bool solid) {
  return [&a, &b, solid] { return pair_of(a.wide, b.wide, solid); };
}

// Out of line, so that its registers are not the float path's.
template <class Wide>
[[gnu::noinline]] __device__ double measure_in_double(Wide wide, OverlapMode mode) {
  return find_overlap(wide(), mode).value;
}

template <class Real, class Wide>
BEVOPS_LANEWISE Real measure(const BoxPair<Real>& pair, Wide wide, OverlapMode mode) {
  const Overlap<Real> overlap = find_overlap(pair, mode);
  if constexpr (sizeof(Real) == 4) {
    if (needs_double(pair, overlap.separation))
      return static_cast<Real>(measure_in_double(wide, mode));
  }
  return overlap.value;
}

template <class Real, class Added>
BEVOPS_LANEWISE void add_to(BoxRow<Real>& sums, const BoxRow<Added>& slopes) {
  BEVOPS_UNROLL
  for (int field = 0; field < kFields; ++field)
    sums.at[field] += static_cast<Real>(slopes.at[field]);
}

// For the pair's first box.
template <class Real, class Wide>
BEVOPS_LANEWISE void add_slopes(BoxRow<Real>& sums, const BoxPair<Real>& pair, Wide wide,
                                OverlapMode mode, bool swapped, Real weight) {
  if (weight == 0) return;
  const PairSlopes<Real> found = find_slopes(pair, mode, swapped, weight);
  if constexpr (sizeof(Real) == 4) {
    if (needs_double(pair, found.separation))
      return add_to(sums, find_slopes<double>(wide(), mode, swapped, weight).slopes);
  }
  add_to(sums, found.slopes);
}

// The boxes whose gradient is wanted, and where it goes.
struct GradientRows {
  GradientRows(const Job& job, const OverlapProblem& problem, int side)
      : reading(problem.reading),
        boxes(problem.boxes[side]),
        gradient(matrix_of(job.outputs[side], reading.columns, 1)) {}

  template <class Real>
  BEVOPS_LANEWISE void write(int64_t row, const BoxRow<Real>& slopes) const {
    const BoxRow<Real> found =
        gradient_of_row(reading, load_box_row<Real>(reading, boxes, row), slopes);
    with_float_data(gradient, [&](auto* data) {
      BEVOPS_UNROLL
      for (int field = 0; field < kFields; ++field) {
        if (reading.holds(field))
          assign(data[offset_of(gradient, row, reading.column_of(field))], found.at[field]);
      }
    });
  }

  rotated::BoxReading reading;
  ConstMatrix boxes;
  Matrix gradient;
};

// Aligned pairs need no workspace, since each box is used once.
void plan_aligned_pairs(Plan& plan, const OverlapProblem& problem, const Platform& platform);
void measure_aligned_pairs(const Job& job, const OverlapProblem& problem);
void find_aligned_gradients(const Job& job, const OverlapProblem& problem);

// For all pairs, both arrays' boxes are prepared first.
inline Region<PreparedBox> reserve_prepared_sides(Plan& plan, const OverlapProblem& problem) {
  return reserve<PreparedBox>(plan, problem.counts[0] + problem.counts[1]);
}

inline std::array<const PreparedBox*, 2> prepare_sides(const Job& job,
                                                       const OverlapProblem& problem,
                                                       const Region<PreparedBox>& region) {
  auto* const prepared = job.at<PreparedBox>(region);
  prepare_boxes(job, problem.reading, prepared, {problem.boxes[0], problem.counts[0]},
                {problem.boxes[1], problem.counts[1]});
  return {prepared, prepared + problem.counts[0]};
}

}  // namespace bevops::gpu

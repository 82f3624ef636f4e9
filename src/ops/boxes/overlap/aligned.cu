// Both passes of aligned box overlap on CUDA. A thread reads one pair straight from its rows.
#include "core/views/dispatch.h"
#include "ops/boxes/overlap/pairs.cuh"

namespace bevops::gpu {
namespace {

// A sum, and exactly what its rounding lost.
BEVOPS_LANEWISE Pair<float> exact_sum(float a, float b) {
  const float sum = a + b;
  const float of_b = sum - a;
  return {sum, (a - (sum - of_b)) + (b - of_b)};
}

// Out of line, so that its registers are not the float path's.
[[gnu::noinline]] __device__ SolidBox<float> read_through_double(const rotated::BoxReading& reading,
                                                                 const ConstMatrix& rows,
                                                                 int64_t i) {
  return prepare_box(reading, rows, i).narrow;
}

// Each box is used once, so reading it is half the work, and most GPUs are up to 64 times slower in
// double.
BEVOPS_LANEWISE SolidBox<float> read_in_float(const rotated::BoxReading& reading,
                                              const ConstMatrix& rows, int64_t i) {
  constexpr float kLargestNumber = 1e15F;
  constexpr float kLargestAngle = 1e4F;
  const BoxRow<float> row = load_box_row<float>(reading, rows, i);
  float largest = 0;
  BEVOPS_UNROLL
  for (const float number : row.at) largest = Max(largest, Abs(number));
  if (largest > kLargestNumber || Abs(row.at[rotated::kAngle]) > kLargestAngle)
    return read_through_double(reading, rows, i);

  SolidBox<float> solid{read_height(reading, row), read_box(reading, row)};
  Box<float>& box = solid.box;
  if (reading.corners) {
    box.x_rest = ((row.at[rotated::kX] - box.x) + (row.at[rotated::kExtentX] - box.x)) / 2;
    box.y_rest = ((row.at[rotated::kY] - box.y) + (row.at[rotated::kExtentY] - box.y)) / 2;
  } else {
    const float above = Abs(row.at[rotated::kExtentZ]) * (reading.from_bottom ? 1 : 0.5F);
    solid.height.bottom_rest = exact_sum(row.at[rotated::kZ], reading.from_bottom ? 0 : -above).y;
    solid.height.top_rest = exact_sum(row.at[rotated::kZ], above).y;
  }
  return solid;
}

struct AlignedPairs {
  explicit AlignedPairs(const OverlapProblem& problem)
      : reading(problem.reading),
        mode(problem.mode),
        boxes(problem.boxes),
        count(problem.counts[0]) {}

  template <class Real>
  BEVOPS_LANEWISE SolidBox<Real> box(int side, int64_t i) const {
    if constexpr (sizeof(Real) == 4) {
      return read_in_float(reading, boxes[side], i);
    } else {
      return prepare_box(reading, boxes[side], i).wide;
    }
  }

  BEVOPS_LANEWISE auto wide(int first_side, int64_t i) const {
    return [this, first_side, i] {
      return pair_of(box<double>(first_side, i), box<double>(1 - first_side, i), reading.solid);
    };
  }

  rotated::BoxReading reading;
  OverlapMode mode;
  std::array<ConstMatrix, 2> boxes;
  int64_t count;
};

template <class Real>
struct MeasureAligned {
  static constexpr int kResidentBlocks = sizeof(Real) == 4 ? 3 : 2;

  AlignedPairs pairs;
  Real* output;

  __device__ void operator()(int64_t block) const {
    const int64_t i = thread_in_grid(block);
    if (i >= pairs.count) return;
    const BoxPair<Real> pair =
        pair_of(pairs.box<Real>(0, i), pairs.box<Real>(1, i), pairs.reading.solid);
    output[i] = circles_are_apart(pair.a, pair.b) ? 0 : measure(pair, pairs.wide(0, i), pairs.mode);
  }
};

template <class Real>
struct FindAlignedSlopes {
  static constexpr int kResidentBlocks = sizeof(Real) == 4 ? 2 : 1;

  AlignedPairs pairs;
  ConstMatrix grad;
  GradientRows rows[2];
  bool wanted[2];

  __device__ void operator()(int64_t block) const {
    const int64_t i = thread_in_grid(block);
    if (i >= pairs.count) return;
    const auto weight = load<Real>(grad, i, 0);
    SolidBox<Real> own = pairs.box<Real>(0, i);
    SolidBox<Real> other = pairs.box<Real>(1, i);
    BEVOPS_NO_UNROLL
    for (int side = 0; side < 2; ++side, std::swap(own, other)) {
      if (!wanted[side]) continue;
      BoxRow<Real> slopes{};
      if (!circles_are_apart(own.box, other.box)) {
        add_slopes(slopes, pair_of(own, other, pairs.reading.solid), pairs.wide(side, i),
                   pairs.mode, side == 1, weight);
      }
      rows[side].write(i, slopes);
    }
  }
};

}  // namespace

void plan_aligned_pairs(Plan& plan, const OverlapProblem& problem, const Platform& platform) {
  plan.variant = "aligned";
  plan.tile = {{"pairs", kBlockSize}};
  plan.split = split_blocks(blocks_for(problem.counts[0]), platform);
}

void measure_aligned_pairs(const Job& job, const OverlapProblem& problem) {
  with_real_type(problem.real, [&]<class Real>() {
    launch(job, MeasureAligned<Real>{AlignedPairs(problem), job.outputs[0].as<Real>()},
           blocks_for(problem.counts[0]));
  });
}

void find_aligned_gradients(const Job& job, const OverlapProblem& problem) {
  with_real_type(problem.real, [&]<class Real>() {
    launch(job,
           FindAlignedSlopes<Real>{AlignedPairs(problem),
                                   problem.grad[0],
                                   {{job, problem, 0}, {job, problem, 1}},
                                   {problem.wanted[0], problem.wanted[1]}},
           blocks_for(problem.counts[0]));
  });
}

}  // namespace bevops::gpu

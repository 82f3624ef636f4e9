// Box overlap on CUDA: one pair in each thread at a time.
#include "core/dispatch.h"
#include "cuda/launch.cuh"
#include "ops/boxes_overlap_bev/prepared_pairs.cuh"

namespace bevops::gpu {
namespace {

constexpr int kRowsPerThread = 8;

struct Measure {
  OverlapMode mode;
  bool solid;

  // Out of line, so that its registers are not the float path's.
  [[gnu::noinline]] __device__ static float in_double(const PreparedBox& a, const PreparedBox& b,
                                                      OverlapMode mode, bool solid) {
    return static_cast<float>(find_overlap(pair_of(a.wide, b.wide, solid), mode).value);
  }

  // `held` is b's box, which the caller keeps in registers.
  template <class Real>
  BEVOPS_LANEWISE Real operator()(const PreparedBox& a, const PreparedBox& b,
                                  const SolidBox<Real>& held) const {
    if (circles_are_apart(a.in<Real>().box, held.box)) return 0;
    const BoxPair<Real> pair = pair_of(a.in<Real>(), held, solid);
    const Overlap<Real> overlap = find_overlap(pair, mode);
    if constexpr (sizeof(Real) == 4) {
      if (needs_double(pair, overlap.separation)) return in_double(a, b, mode, solid);
    }
    return overlap.value;
  }
};

// Threads run along b, and a block wraps round onto further rows if b is short.
template <class Real>
struct MeasureAllPairs {
  const PreparedBox* a;
  const PreparedBox* b;
  Extent extent;
  int column_shift;
  int64_t column_tiles;
  Measure measure;
  Real* output;

  __device__ void operator()(int64_t block) const {
    const int64_t j =
        ((block % column_tiles) << column_shift) + (thread_in_block() & ((1 << column_shift) - 1));
    if (j >= extent.columns) return;
    const int step = kBlockSize >> column_shift;
    const int64_t first =
        (block / column_tiles * step * kRowsPerThread) + (thread_in_block() >> column_shift);
    const int64_t end = std::min(extent.rows, first + (int64_t{step} * kRowsPerThread));
    const SolidBox<Real> held = b[j].template in<Real>();
    for (int64_t i = first; i < end; i += step)
      output[(i * extent.columns) + j] = measure(a[i], b[j], held);
  }
};

template <class Real>
struct MeasureAlignedPairs {
  const PreparedBox* a;
  const PreparedBox* b;
  int64_t count;
  Measure measure;
  Real* output;

  __device__ void operator()(int64_t block) const {
    const int64_t i = thread_in_grid(block);
    if (i < count) output[i] = measure(a[i], b[i], b[i].template in<Real>());
  }
};

struct OverlapPlan : Plan {
  int column_shift = 0;
  int64_t column_tiles = 1;
  Region prepared;
};

void plan(OverlapPlan& plan, const Call& call, const Platform& platform) {
  const OverlapProblem problem(call);
  const auto [count_a, count_b] = problem.counts;
  if (problem.aligned) {
    plan.variant = "aligned";
    plan.tile = {{"pairs", kBlockSize}};
    plan.split = split_blocks(blocks_for(count_a), platform);
  } else {
    plan.column_shift = shift_for(count_b, kBlockSize / 4);
    plan.column_tiles = ceil_div(count_b, 1 << plan.column_shift);
    const int64_t rows = int64_t{kBlockSize >> plan.column_shift} * kRowsPerThread;
    plan.variant = "all_pairs";
    plan.tile = {{"boxes_a", rows}, {"boxes_b", 1 << plan.column_shift}};
    plan.split = split_blocks(ceil_div(count_a, rows) * plan.column_tiles, platform);
  }
  plan.prepared = reserve_prepared_pairs(plan, problem);
}

template <class Real>
void run_in(const OverlapPlan& plan, const Job& job) {
  const OverlapProblem problem(job.call);
  const Measure measure{problem.mode, problem.reading.solid};
  Real* const output = job.outputs[0].as<Real>();
  with_prepared_pairs(
      job, problem, plan.prepared, [&](const PreparedSide& a, const PreparedSide& b) {
        if (problem.aligned) {
          return launch(
              job, MeasureAlignedPairs<Real>{a.boxes, b.boxes, a.count, measure, output + a.first},
              blocks_for(a.count));
        }
        launch(job,
               MeasureAllPairs<Real>{a.boxes,
                                     b.boxes,
                                     {a.count, b.count},
                                     plan.column_shift,
                                     plan.column_tiles,
                                     measure,
                                     output},
               plan.split.tasks);
      });
}

void run(const OverlapPlan& plan, Job& job) {
  with_real_type(job.outputs[0].spec.dtype, [&]<class Real>() { run_in<Real>(plan, job); });
}

}  // namespace
}  // namespace bevops::gpu

bevops::Backend bevops::box_overlap::cuda() {
  return make_backend<gpu::OverlapPlan, gpu::plan, gpu::run>();
}

// The overlap of all pairs of boxes on CUDA: one pair in each thread at a time.
#include "core/views/dispatch.h"
#include "cuda/divisor.cuh"
#include "ops/boxes/overlap/pairs.cuh"

namespace bevops::gpu {
namespace {

// A thread takes further rows, for which it holds its box of b, while blocks are plentiful.
constexpr int64_t kMostRowsPerThread = 8;
constexpr int64_t kBlocksPerCore = 8;

// Threads run along b, and a block wraps round onto further rows if b is short.
template <class Real>
struct MeasureAllPairs {
  static constexpr int kResidentBlocks = 2;

  const PreparedBox* a;
  const PreparedBox* b;
  Extent extent;
  int column_shift, tile_rows;
  Divisor column_tiles;
  OverlapMode mode;
  bool solid;
  Real* output;

  __device__ void operator()(int64_t block) const {
    const auto [row_tile, column_tile] = column_tiles.divide(block);
    const int64_t j =
        (column_tile << column_shift) + (thread_in_block() & ((1 << column_shift) - 1));
    if (j >= extent.columns) return;
    const int64_t end = std::min(extent.rows, (row_tile + 1) * tile_rows);
    const SolidBox<Real> held = b[j].template in<Real>();
    for (int64_t i = (row_tile * tile_rows) + (thread_in_block() >> column_shift); i < end;
         i += kBlockSize >> column_shift) {
      const SolidBox<Real>& given = a[i].template in<Real>();
      output[(i * extent.columns) + j] =
          circles_are_apart(given.box, held.box)
              ? 0
              : measure(pair_of(given, held, solid), wide_pair(a[i], b[j], solid), mode);
    }
  }
};

struct OverlapPlan : Plan {
  int column_shift = 0;
  int tile_rows = 1;
  int64_t column_tiles = 1;
  Region<PreparedBox> prepared;
};

void plan(OverlapPlan& plan, const Call& call, const Platform& platform) {
  const OverlapProblem problem(call);
  if (problem.aligned) return plan_aligned_pairs(plan, problem, platform);
  const auto [count_a, count_b] = problem.counts;
  plan.column_shift = shift_for(count_b, kBlockSize / 4);
  plan.column_tiles = ceil_div(count_b, 1 << plan.column_shift);
  const int rows = kBlockSize >> plan.column_shift;
  const int64_t most_blocks = ceil_div(count_a, rows) * plan.column_tiles;
  plan.tile_rows =
      rows * static_cast<int>(std::clamp<int64_t>(most_blocks / kBlocksPerCore / platform.cores, 1,
                                                  kMostRowsPerThread));
  plan.variant = "all_pairs";
  plan.tile = {{"boxes_a", plan.tile_rows}, {"boxes_b", 1 << plan.column_shift}};
  plan.split = split_blocks(ceil_div(count_a, plan.tile_rows) * plan.column_tiles, platform);
  plan.prepared = reserve_prepared_sides(plan, problem);
}

void run(const OverlapPlan& plan, Job& job) {
  const OverlapProblem problem(job.call);
  if (problem.aligned) return measure_aligned_pairs(job, problem);
  const auto sides = prepare_sides(job, problem, plan.prepared);
  with_real_type(problem.real, [&]<class Real>() {
    launch(job,
           MeasureAllPairs<Real>{sides[0],
                                 sides[1],
                                 {problem.counts[0], problem.counts[1]},
                                 plan.column_shift,
                                 plan.tile_rows,
                                 plan.column_tiles,
                                 problem.mode,
                                 problem.reading.solid,
                                 job.outputs[0].as<Real>()},
           plan.split.tasks);
  });
}

}  // namespace
}  // namespace bevops::gpu

bevops::Backend bevops::box_overlap::cuda() {
  return make_backend<gpu::OverlapPlan, gpu::plan, gpu::run>();
}

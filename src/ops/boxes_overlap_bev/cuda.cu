// boxes_overlap_bev on CUDA: one pair in each thread at a time.
#include "core/dispatch.h"
#include "cuda/launch.cuh"
#include "ops/boxes_overlap_bev/prepare.cuh"

namespace bevops::gpu {
namespace {

#include "ops/boxes_overlap_bev/geometry.inc"

constexpr int kRowsPerThread = 8;

// Out of line, so that its registers are not the float path's.
[[gnu::noinline]] __device__ float measure_in_double(const PreparedBox& a, const PreparedBox& b,
                                                     OverlapMode mode) {
  return static_cast<float>(find_overlap(a.wide, b.wide, mode).value);
}

// `held` is b's box, which the caller keeps in registers.
template <class Real>
BEVOPS_LANEWISE Real measure(const PreparedBox& a, const PreparedBox& b, const Box<Real>& held,
                             OverlapMode mode) {
  if (circles_are_apart(a.in<Real>(), held)) return 0;
  const Overlap<Real> overlap = find_overlap(a.in<Real>(), held, mode);
  if constexpr (sizeof(Real) == 4) {
    if (needs_double(a.narrow, held, overlap)) return measure_in_double(a, b, mode);
  }
  return overlap.value;
}

// Threads run along b, and a block wraps round onto further rows if b is short.
template <class Real>
struct MeasureAllPairs {
  const PreparedBox* a;
  const PreparedBox* b;
  Extent extent;
  int column_shift;
  int64_t column_tiles;
  OverlapMode mode;
  Real* output;

  __device__ void operator()(int64_t block) const {
    const int64_t j =
        ((block % column_tiles) << column_shift) + (thread_in_block() & ((1 << column_shift) - 1));
    if (j >= extent.columns) return;
    const int step = kBlockSize >> column_shift;
    const int64_t first =
        (block / column_tiles * step * kRowsPerThread) + (thread_in_block() >> column_shift);
    const int64_t end = std::min(extent.rows, first + (int64_t{step} * kRowsPerThread));
    const Box<Real> held = b[j].template in<Real>();
    for (int64_t i = first; i < end; i += step)
      output[(i * extent.columns) + j] = measure(a[i], b[j], held, mode);
  }
};

template <class Real>
struct MeasureAlignedPairs {
  const PreparedBox* a;
  const PreparedBox* b;
  int64_t count;
  OverlapMode mode;
  Real* output;

  __device__ void operator()(int64_t block) const {
    const int64_t i = thread_in_grid(block);
    if (i < count) output[i] = measure(a[i], b[i], b[i].template in<Real>(), mode);
  }
};

// Aligned pairs go in chunks whose prepared boxes stay in the L2 cache.
constexpr int64_t kAlignedChunk = 1 << 17;

struct OverlapPlan : Plan {
  int column_shift = 0;
  int64_t column_tiles = 1;
  Region prepared;
};

void plan(OverlapPlan& plan, const Call& call, const Platform& platform) {
  const int64_t count_a = call.input(0).shape[0];
  const int64_t count_b = call.input(1).shape[0];
  int64_t boxes = count_a + count_b;
  if (call.options<BoxOverlapOptions>().aligned) {
    boxes = std::min(boxes, 2 * kAlignedChunk);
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
  plan.prepared = reserve(plan, checked_product(boxes, sizeof(PreparedBox)));
}

template <class Real>
void run_in(const OverlapPlan& plan, const Job& job) {
  const auto& options = job.call.options<BoxOverlapOptions>();
  auto* const prepared = job.at<PreparedBox>(plan.prepared);
  const Extent extent{job.input(0).shape[0], job.input(1).shape[0]};
  Real* const output = job.outputs[0].as<Real>();
  if (!options.aligned) {
    prepare_boxes(job, {0, extent.rows}, {0, extent.columns}, prepared);
    return launch(job,
                  MeasureAllPairs<Real>{prepared, prepared + extent.rows, extent, plan.column_shift,
                                        plan.column_tiles, options.mode, output},
                  plan.split.tasks);
  }
  for (int64_t chunk = 0; chunk < ceil_div(extent.rows, kAlignedChunk); ++chunk) {
    const Range pairs = piece(chunk, kAlignedChunk, extent.rows);
    prepare_boxes(job, pairs, pairs, prepared);
    launch(job,
           MeasureAlignedPairs<Real>{prepared, prepared + pairs.size(), pairs.size(), options.mode,
                                     output + pairs.begin},
           blocks_for(pairs.size()));
  }
}

void run(const OverlapPlan& plan, Job& job) {
  with_real_type(job.outputs[0].spec.dtype, [&]<class Real>() { run_in<Real>(plan, job); });
}

}  // namespace
}  // namespace bevops::gpu

bevops::Backend bevops::box_overlap::cuda() {
  return make_backend<gpu::OverlapPlan, gpu::plan, gpu::run>();
}

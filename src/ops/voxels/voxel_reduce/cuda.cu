// voxel_reduce and its backward on CUDA. A stable sort puts each voxel's points side by side, where
// they are reduced as a segment.
#include "cuda/launch.cuh"
#include "cuda/spread.h"
#include "ops/voxels/voxel_reduce/problem.h"
#include "ops/voxels/voxel_reduce/sort_rows.cuh"

namespace bevops::gpu {
namespace {

using namespace reduction;

struct ForwardPlan : Plan {
  RowSortPlan rows;
  SegmentPlan segments;
};

void plan_forward(ForwardPlan& plan, const Call& call, const Platform& platform) {
  const ArraySpec& features = call.input(kFeatures);
  plan.variant = "sorted_groups";
  plan.tile = {{"elements", kBlockSize}};
  plan.split = split_blocks(blocks_for(features.elements()), platform);
  plan.segments = {plan, features.shape[0], features.shape[1], real_type_for(features.dtype),
                   is_extreme(reduction_of(call))};
  plan.rows = {plan, features.shape[0]};
}

void forward(const ForwardPlan& plan, Job& job) {
  const ArrayView& features = job.input(kFeatures);
  const Groups voxels = find_voxels(plan.rows, job);
  const int64_t channels = features.shape[1];
  const Array& reduced = job.allocate_output(0, {voxels.count, channels});
  Segments segments = segments_of(voxels, rows_of(features));
  segments.source_rows = features.shape[0];
  reduce_segments(plan.segments, job, segments, reduction_of(job.call),
                  {matrix_of(reduced, channels, 1)});
}

struct BackwardPlan : Plan {
  SpreadPlan spread;
};

void plan_backward(BackwardPlan& plan, const Call& call, const Platform& platform) {
  const ArraySpec& features = call.input(kSavedFeatures);
  const ArraySpec& grad = call.input(kGrad);
  plan.spread = {plan,
                 {features.shape[0], features.shape[1]},
                 grad.shape[0],
                 real_type_for(features.dtype, grad.dtype),
                 reduction_of(call),
                 platform};
}

void backward(const BackwardPlan& plan, Job& job) {
  spread_gradient(plan.spread, job, IndexVector(job.input(kInverse)),
                  rows_of(job.input(kSavedFeatures)), rows_of(job.input(kGrad)),
                  matrix_of(job.outputs[0], plan.spread.channels, 1));
}

}  // namespace
}  // namespace bevops::gpu

bevops::Backend bevops::reduction::cuda_forward() {
  return make_backend<gpu::ForwardPlan, gpu::plan_forward, gpu::forward>();
}

bevops::Backend bevops::reduction::cuda_backward() {
  return make_backend<gpu::BackwardPlan, gpu::plan_backward, gpu::backward>();
}

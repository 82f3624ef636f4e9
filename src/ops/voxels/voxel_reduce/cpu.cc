// voxel_reduce and its backward on the CPU. Each voxel's points are a segment.
#include "cpu/spread.h"
#include "ops/voxels/voxel_reduce/sort_rows.h"

namespace bevops::reduction {
namespace {

struct ForwardPlan : Plan {
  SegmentPlan segments;
  RowSortPlan rows;
};

void plan_forward(ForwardPlan& plan, const Call& call, const Platform& platform) {
  const ArraySpec& features = call.input(kFeatures);
  const Extent source{features.shape[0], features.shape[1]};
  plan.segments = {plan, source, real_type_for(features.dtype),
                   SegmentPlan::workers_for(source, source.rows, platform)};
  plan.rows = {plan, source.rows, platform};
  plan.variant = "sorted_groups";
  plan.split = plan.segments.split_of(source.rows);
}

void forward(const ForwardPlan& plan, Job& job) {
  const Segments voxels = find_voxels(plan.rows, job);
  reduce_segments(plan.segments, job, voxels, reduction_of(job.call), rows_of(job.input(kFeatures)),
                  {matrix_of(job.outputs[0], plan.segments.channels, 1)});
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

Backend cpu_forward() { return make_backend<ForwardPlan, plan_forward, forward>(); }
Backend cpu_backward() { return make_backend<BackwardPlan, plan_backward, backward>(); }

}  // namespace bevops::reduction

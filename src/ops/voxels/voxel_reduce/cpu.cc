// voxel_reduce and its backward on the CPU. Each voxel's points are a segment.
#include "core/views/dispatch.h"
#include "cpu/group_by.h"
#include "ops/voxels/voxel_reduce/sort_rows.h"

namespace bevops::reduction {
namespace {

struct ReducePlan : Plan {
  SegmentPlan segments;
};

struct ForwardPlan : ReducePlan {
  RowSortPlan rows;
};

struct BackwardPlan : ReducePlan {
  GroupsPlan groups;
  Region<int64_t> points;  // by voxel
};

void plan_segments(ReducePlan& plan, const Call& call, const ArraySpec& features, DType real,
                   const Platform& platform) {
  const SegmentPlan& segments = plan.segments = {
      plan, {features.shape[0], features.shape[1]}, real, reduction_of(call), platform};
  plan.variant = "sorted_groups";
  plan.tile = {{"rows", segments.tile_rows}, {"channels", segments.block_channels}};
  plan.tile_bytes = 2 * segments.tile_rows * segments.block_channels * size_of(real);
  plan.split = segments.split;
}

void plan_forward(ForwardPlan& plan, const Call& call, const Platform& platform) {
  const ArraySpec& features = call.input(kFeatures);
  plan_segments(plan, call, features, real_type_for(features.dtype), platform);
  plan.rows = {plan, features.shape[0], platform};
}

void forward(const ForwardPlan& plan, Job& job) {
  const Segments voxels = find_voxels(plan.rows, job);
  reduce_segments(plan.segments, job, voxels, rows_of(job.input(kFeatures)),
                  matrix_of(job.outputs[0], plan.segments.channels, 1));
}

void plan_backward(BackwardPlan& plan, const Call& call, const Platform& platform) {
  const ArraySpec& features = call.input(kSavedFeatures);
  const ArraySpec& grad = call.input(kGrad);
  plan_segments(plan, call, features, real_type_for(features.dtype, grad.dtype), platform);
  plan.segments.add_gradient(plan, grad.shape[0]);
  if (reduction_of(call) != Reduction::kSum)
    plan.groups = {plan, features.shape[0], {-1, grad.shape[0]}, DType::kInt32, platform};
  if (reduction_of(call) == Reduction::kMax)
    plan.points = reserve<int64_t>(plan, features.shape[0]);
}

void backward(const BackwardPlan& plan, Job& job) {
  const IndexVector inverse(job.input(kInverse));
  const Reduction reduction = reduction_of(job.call);
  int64_t* const points = job.at(plan.points);
  Segments voxels{.count = job.input(kGrad).shape[0], .rows = points, .of_row = inverse};
  if (reduction != Reduction::kSum) {
    const auto list_points = [=](Range range, auto place_of) {
      if (reduction == Reduction::kMax)
        for_each_index(range, [=](int64_t point) { points[place_of(point)] = point; });
    };
    // The operator's check has seen every key.
    const auto key_of = [inverse](int64_t point) { return inverse[point]; };
    voxels.starts = group_by<int32_t>(plan.groups, job, inverse, key_of, list_points).starts;
  }
  spread_gradient(plan.segments, job, voxels, rows_of(job.input(kSavedFeatures)),
                  rows_of(job.input(kGrad)), matrix_of(job.outputs[0], plan.segments.channels, 1));
}

}  // namespace

Backend cpu_forward() { return make_backend<ForwardPlan, plan_forward, forward>(); }
Backend cpu_backward() { return make_backend<BackwardPlan, plan_backward, backward>(); }

}  // namespace bevops::reduction

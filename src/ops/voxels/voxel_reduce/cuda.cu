// voxel_reduce and its backward on CUDA. A stable sort puts each voxel's points side by side, where
// they are reduced as a segment.
#include "core/views/dispatch.h"
#include "cuda/divisor.cuh"
#include "cuda/elements.cuh"
#include "cuda/launch.cuh"
#include "cuda/segments.h"
#include "ops/voxels/voxel_reduce/problem.h"
#include "ops/voxels/voxel_reduce/sort_rows.cuh"

namespace bevops::gpu {
namespace {

using namespace reduction;

template <class Real>
struct SpreadGradient {
  IndexVector inverse;
  Groups voxels;
  const uint32_t* winners;
  ConstMatrix grad;
  Divisor channels;
  Reduction reduction;
  Matrix grad_features;

  __device__ Real share(int64_t point, int64_t channel) const {
    const int64_t voxel = inverse[point];
    BEVOPS_DEVICE_ASSERT(voxel >= -1 && voxel < voxels.count,
                         "inverse must be from -1 to the last row of grad");
    if (voxel < 0) return 0;
    if (reduction == Reduction::kMax && winners[(voxel * channels.size()) + channel] != point)
      return 0;
    const Real whole = load<Real>(grad, voxel, channel);
    if (reduction != Reduction::kMean) return whole;
    return whole / static_cast<Real>(voxels.starts[voxel + 1] - voxels.starts[voxel]);
  }

  __device__ void operator()(int64_t block) const {
    const auto [point, channel] = channels.divide(thread_in_grid(block));
    if (point < inverse.size) store(grad_features, point, channel, share(point, channel));
  }
};

struct ReducePlan : Plan {
  DType real = DType::kFloat32;
  int64_t channels = 0;
  RowSortPlan rows;
  GroupsPlan groups;  // for the backward pass
  SegmentPlan segments;
  Region<uint32_t> winners;
};

void plan_elements(ReducePlan& plan, const ArraySpec& features, DType real,
                   const Platform& platform) {
  plan.real = real;
  plan.channels = features.shape[1];
  plan.variant = "sorted_groups";
  plan.tile = {{"elements", kBlockSize}};
  plan.split = split_blocks(blocks_for(features.elements()), platform);
}

void plan_forward(ReducePlan& plan, const Call& call, const Platform& platform) {
  const ArraySpec& features = call.input(kFeatures);
  plan_elements(plan, features, real_type_for(features.dtype), platform);
  plan.segments = {plan, features.shape[0], plan.channels, plan.real,
                   reduction_of(call) == Reduction::kMax};
  plan.rows = {plan, features.shape[0]};
}

void plan_backward(ReducePlan& plan, const Call& call, const Platform& platform) {
  const ArraySpec& features = call.input(kSavedFeatures);
  const ArraySpec& grad = call.input(kGrad);
  plan_elements(plan, features, real_type_for(features.dtype, grad.dtype), platform);
  if (reduction_of(call) != Reduction::kSum) plan.groups = {plan, features.shape[0], grad.shape[0]};
  if (reduction_of(call) != Reduction::kMax) return;
  plan.segments = {plan, features.shape[0], plan.channels, plan.real, /*finds_maxima=*/true};
  plan.winners = reserve<uint32_t>(plan, grad.elements());
}

Segments segments_of(const Groups& voxels, const ArrayView& features) {
  return {.groups = voxels,
          .rows = voxels.order,
          .source = {rows_of(features)},
          .source_rows = features.shape[0]};
}

void forward(const ReducePlan& plan, Job& job) {
  const Segments segments = segments_of(find_voxels(plan.rows, job), job.input(kFeatures));
  const Matrix reduced =
      matrix_of(job.allocate_output(0, {segments.groups.count, plan.channels}), plan.channels, 1);
  const Reduction reduction = reduction_of(job.call);
  if (reduction == Reduction::kMax) return max_segments(plan.segments, job, segments, reduced);
  sum_segments(plan.segments, job, segments, nullptr,
               reduction == Reduction::kMean ? SumKind::kMean : SumKind::kSum, {reduced});
}

template <class Real>
void spread(const ReducePlan& plan, const Job& job) {
  const IndexVector inverse(job.input(kInverse));
  const ArrayView& grad = job.input(kGrad);
  const Reduction reduction = reduction_of(job.call);
  auto* const winners = job.at<uint32_t>(plan.winners);
  Groups voxels{.count = grad.shape[0]};
  if (reduction != Reduction::kSum) voxels = group_by(plan.groups, job, inverse, voxels.count);
  if (reduction == Reduction::kMax)
    max_segments(plan.segments, job, segments_of(voxels, job.input(kSavedFeatures)), {}, winners);
  launch(job,
         SpreadGradient<Real>{inverse, voxels, winners, rows_of(grad), plan.channels, reduction,
                              matrix_of(job.outputs[0], plan.channels, 1)},
         plan.split.tasks);
}

void backward(const ReducePlan& plan, Job& job) {
  with_real_type(plan.real, [&]<class Real>() { spread<Real>(plan, job); });
}

}  // namespace
}  // namespace bevops::gpu

bevops::Backend bevops::reduction::cuda_forward() {
  return make_backend<gpu::ReducePlan, gpu::plan_forward, gpu::forward>();
}

bevops::Backend bevops::reduction::cuda_backward() {
  return make_backend<gpu::ReducePlan, gpu::plan_backward, gpu::backward>();
}

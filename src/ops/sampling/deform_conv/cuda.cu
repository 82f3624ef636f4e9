// deform_conv2d and its backward on CUDA. The backward pass holds the gradient of one tap's columns
// at a time, which the sampling engine takes back to the input, offsets and mask.
#include "ops/sampling/common/cuda.cuh"

#include "cuda/column_sums.h"
#include "ops/sampling/deform_conv/products.cuh"

namespace bevops::gpu {
namespace {

using namespace deform_conv;

int64_t blocks_of(const ConvProblem& conv, int64_t columns) {
  return checked_product(conv.images, tiles_in(conv.outputs()), conv.groups, tiles_in(columns));
}

template <class Kernel>
void launch_product(const Job& job, const Kernel& kernel, int64_t blocks) {
  launch(job, kernel, blocks, sizeof(typename Kernel::Shared));
}

struct ForwardPlan : Plan {
  ConvProblem conv;
};

void plan_forward(ForwardPlan& plan, const Call& call, const Platform& platform) {
  plan.conv = {plan, call};
  plan.variant = "sampled_tiles";
  plan.tile = {{"pixels", kProductSide}, {"channels", kProductSide}};
  plan.split = split_blocks(blocks_of(plan.conv, plan.conv.group_outputs), platform);
}

void forward(const ForwardPlan& plan, Job& job) {
  const ConvProblem& conv = plan.conv;
  const Operands operands(conv, job);
  with_real_type(conv.real, [&]<class Real>() {
    launch_product(job,
                   Convolve<Real>{{conv, operands},
                                  {conv, operands},
                                  tiles_in(conv.group_outputs),
                                  operands.bias,
                                  images_of(job.outputs[0], job.outputs[0].spec)},
                   plan.split.tasks);
  });
}

struct BackwardPlan : SamplingPlan {
  bool samples() const { return problem.feature_grad || problem.parameter_grads() > 0; }

  ConvProblem conv;
  NumberRegion column_grads, weight_sums;
  ColumnSums bias_sums;
};

// Of the tiles of pixels. Their sums together are no larger than one tap's columns.
Parts weight_parts(const ConvProblem& conv) {
  return {checked_product(conv.images, tiles_in(conv.outputs())),
          std::max<int64_t>(tiles_in(checked_product(conv.taps(), conv.group_outputs)), 1)};
}

void plan_backward(BackwardPlan& plan, const Call& call, const Platform& platform) {
  const ConvProblem& conv = plan.conv = {plan, call};
  SamplingProblem sampling = conv.backward_sampling(call);
  sampling.features = {conv.input.dtype, conv.input.strides[1]};
  // Every tap's round reads the same features.
  sampling.inside_share = static_cast<double>(conv.taps());
  plan_sampling(plan, sampling, platform);
  if (plan.samples()) {
    plan.column_grads =
        reserve(plan, conv.real, checked_product(conv.images, conv.outputs(), conv.channels));
  }
  const auto& outputs = call.outputs();
  plan.weight_sums = reserve(
      plan, conv.real, checked_product(weight_parts(conv).count, outputs[kWeightGrad].elements()));
  plan.bias_sums = {plan, conv.images, {conv.outputs(), outputs[kBiasGrad].elements()}};
}

void find_sampled_grads(const BackwardPlan& plan, const Job& job, const Operands& operands) {
  const ConvProblem& conv = plan.conv;
  const Images columns{{job.bytes_at(plan.column_grads), conv.real, conv.channels, 1},
                       conv.outputs() * conv.channels};
  const SamplingGradients gradients{
      .output = as_views(columns, conv, conv.view_channels),
      .parameters = {gradient_views(conv, job, kOffsetGrad), gradient_views(conv, job, kMaskGrad)}};
  const BackwardRounds rounds(plan, job, as_views(operands.input, conv, conv.view_channels),
                              gradient_views(conv, job, kInputGrad));
  for (int64_t tap = 0; tap < conv.taps() && plan.split.tasks > 0; ++tap) {
    with_real_type(conv.real, [&]<class Real>() {
      launch_product(
          job, FindColumnGrads<Real>{{conv, operands}, tiles_in(conv.group_channels), tap, columns},
          blocks_of(conv, conv.group_channels));
    });
    rounds.run([&]<class Real>() { return MovedTapSampler<Real>{{conv, operands}, tap}; },
               gradients);
  }
  rounds.finish();
}

void find_weight_grad(const BackwardPlan& plan, const Job& job, const Operands& operands) {
  const ConvProblem& conv = plan.conv;
  const Parts parts = weight_parts(conv);
  const int64_t output_tiles = tiles_in(conv.group_outputs);
  const int64_t tiles_per_run = tiles_in(std::min(conv.group_channels, conv.view_channels));
  // A group may begin and end inside offset groups.
  const int64_t runs =
      std::min(ceil_div(conv.group_channels, conv.view_channels) + 1, conv.offset_groups);
  with_real_type(conv.real, [&]<class Real>() {
    launch_product(job,
                   FindWeightGrads<Real>{{conv, operands},
                                         {conv, operands},
                                         output_tiles,
                                         tiles_per_run,
                                         runs,
                                         conv.taps(),
                                         parts.length,
                                         conv.images * tiles_in(conv.outputs()),
                                         job.at<Real>(plan.weight_sums)},
                   parts.count * conv.taps() * conv.groups * runs * tiles_per_run * output_tiles);
  });
  add_parts(job, plan.weight_sums, parts.count, job.outputs[kWeightGrad]);
}

// A gradient that is not wanted has no elements.
void backward(const BackwardPlan& plan, Job& job) {
  const Operands operands(plan.conv, job);
  if (plan.samples()) find_sampled_grads(plan, job, operands);
  if (job.outputs[kWeightGrad].spec.elements() > 0) find_weight_grad(plan, job, operands);
  plan.bias_sums.run(job, operands.grad, job.outputs[kBiasGrad]);
}

}  // namespace
}  // namespace bevops::gpu

bevops::Backend bevops::deform_conv::cuda_forward() {
  return make_backend<gpu::ForwardPlan, gpu::plan_forward, gpu::forward>();
}

bevops::Backend bevops::deform_conv::cuda_backward() {
  return make_backend<gpu::BackwardPlan, gpu::plan_backward, gpu::backward>();
}

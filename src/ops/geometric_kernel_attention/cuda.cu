// geometric_kernel_attention on CUDA: keys are found here, for ops/sampling to read.
#include "ops/geometric_kernel_attention/attention.h"
#include "ops/sampling/shared_points.cuh"

namespace bevops::gpu {
namespace {

using pyramid::heads_of;

#include "ops/sampling/level_bounds.inc"

#include "ops/geometric_kernel_attention/key.inc"

template <class Real>
struct KeySampler {
  static constexpr bool kOutsideIsNaN = true;

  Levels levels;
  int64_t points, taps;
  ConstImages locations, weights;

  struct List {
    const KeySampler& sampler;
    ConstMatrix locations, weights;
    int64_t count;

    BEVOPS_LANEWISE PointTaps<Real, 1> at(int64_t tap) const {
      const Real key =
          find_key(LevelBounds<Real>::of(sampler.levels[tap / sampler.points]),
                   load<Real>(locations, 0, 2 * tap), load<Real>(locations, 0, (2 * tap) + 1));
      return {{static_cast<RowIndex<Real>>(key)}, {load<Real>(weights, 0, tap)}};
    }

    BEVOPS_LANEWISE void store_grads(int64_t tap, const PointTaps<Real, 1>& /*taps*/,
                                     const Real (&products)[1], const ParameterRows& to) const {
      store(to[0], 0, tap, products[0]);
    }
  };

  BEVOPS_LANEWISE SharedPoints<List> locate(int64_t image, int64_t sample) const {
    return {{*this, locations[image].from(sample), weights[image].from(sample), taps}};
  }
};

// Checks the levels, unless the host has, and returns what makes a KeySampler.
auto sampler_maker(const SamplingPlan& plan, const Job& job, pyramid::Inputs inputs) {
  pyramid::check_levels_on_device(job, inputs);
  const Levels levels = pyramid::levels_of(job, inputs);
  const ArrayView& locations = job.input(inputs.locations);
  const ArrayView& weights = job.input(inputs.weights);
  return [=, taps = plan.problem.taps]<class Real>() {
    return KeySampler<Real>{levels, weights.shape[4], taps, heads_of(locations, locations),
                            heads_of(weights, weights)};
  };
}

void plan_forward(SamplingPlan& plan, const Call& call, const Platform& platform) {
  plan_sampling(plan, kernel_attention::forward_problem(plan, call), platform);
}

void plan_backward(SamplingPlan& plan, const Call& call, const Platform& platform) {
  plan_sampling(plan, kernel_attention::backward_problem(plan, call), platform);
}

void forward(const SamplingPlan& plan, Job& job) {
  const ArrayView& value = job.input(pyramid::kForward.value);
  const Array& output = job.outputs[0];
  run_sampling(plan, job, sampler_maker(plan, job, pyramid::kForward), heads_of(value, value),
               pyramid::joined_heads_of(output, output.spec, value.shape[2]));
}

void backward(const SamplingPlan& plan, Job& job) {
  const ArrayView& value = job.input(pyramid::kBackward.value);
  run_sampling_backward(plan, job, sampler_maker(plan, job, pyramid::kBackward),
                        heads_of(value, value), kernel_attention::gradients_of(job));
}

}  // namespace
}  // namespace bevops::gpu

bevops::Backend bevops::kernel_attention::cuda_forward() {
  return make_backend<gpu::SamplingPlan, gpu::plan_forward, gpu::forward>();
}
bevops::Backend bevops::kernel_attention::cuda_backward() {
  return make_backend<gpu::SamplingPlan, gpu::plan_backward, gpu::backward>();
}

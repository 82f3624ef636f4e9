// grid_sample on CUDA: taps are found here, for ops/sampling to read.
#include "ops/sampling/common/cuda.cuh"

#include "ops/sampling/grid_sample/axis.h"
#include "ops/sampling/grid_sample/problem.h"

namespace bevops::gpu {
namespace {

using grid_sampling::images_of;

#include "ops/sampling/grid_sample/position.inc"

template <class Real, int kSide>
struct GridSampler {
  grid_sampling::Axes<Real, kSide> axes;
  int64_t width;
  ConstImageFinder grid;

  struct List {
    static constexpr int kTaps = kSide * kSide;

    const GridSampler& sampler;
    AxisTaps<Real, kSide> x, y;

    BEVOPS_LANEWISE Taps<Real, kTaps> at(int64_t /*point*/) const {
      using Index = RowIndex<Real>;
      Real weight_x[kSide];
      Real weight_y[kSide];
      evaluate(sampler.axes.x.weights, x, weight_x);
      evaluate(sampler.axes.y.weights, y, weight_y);
      Taps<Real, kTaps> taps;
      BEVOPS_UNROLL
      for (int tap = 0; tap < kTaps; ++tap) {
        const auto line = static_cast<Index>(y.pixel[tap / kSide]);
        const auto column = static_cast<Index>(x.pixel[tap % kSide]);
        taps.rows.at[tap] = (line | column) < 0
                                ? Index{kOutside}
                                : (line * static_cast<Index>(sampler.width)) + column;
        taps.weights.at[tap] = weight_x[tap % kSide] * weight_y[tap / kSide];
      }
      return taps;
    }

    BEVOPS_LANEWISE void store_grads(int64_t /*point*/, const auto& /*rows*/,
                                     const Pack<Real, kTaps>& products,
                                     const ParameterRows& to) const {
      const auto grad =
          find_sample_gradient(sampler.axes.x, sampler.axes.y, x, y,
                               [&](int j, int i) { return products.at[(j * kSide) + i]; });
      store_pair<Real>(to.of[0], to.sample, 0, {grad.x, grad.y});
    }
  };

  BEVOPS_LANEWISE ConstMatrix in(int64_t image) const { return grid[image]; }

  BEVOPS_LANEWISE List locate(const ConstMatrix& points, int64_t sample) const {
    const auto [x, y] = load_pair<Real>(points, sample, 0);
    return {*this, find_axis_taps(axes.x, x), find_axis_taps(axes.y, y)};
  }
};

template <class Run>
void with_sampler(const Job& job, Run run) {
  const auto& options = job.call.options<GridSampleOptions>();
  const ArrayView& input = job.input(grid_sampling::form(job.call).input);
  const ArrayView& grid = job.input(grid_sampling::form(job.call).grid);
  grid_sampling::with_taps_per_axis(options.mode, [&]<int kTaps>() {
    run(
        [&]<class Real>() {
          return GridSampler<Real, kTaps>{
              {input, options}, input.shape[3], grid_sampling::points_of(grid, grid)};
        },
        images_of(input, input));
  });
}

void plan_forward(SamplingPlan& plan, const Call& call, const Platform& platform) {
  plan_sampling(plan, grid_sampling::forward_problem(plan, call), platform);
}

void plan_backward(SamplingPlan& plan, const Call& call, const Platform& platform) {
  plan_sampling(plan, grid_sampling::backward_problem(plan, call), platform);
}

void forward(const SamplingPlan& plan, Job& job) {
  const Array& output = job.outputs[0];
  with_sampler(job, [&](auto make_sampler, const ConstImages& input) {
    run_sampling(plan, job, make_sampler, input, images_of(output, output.spec));
  });
}

void backward(const SamplingPlan& plan, Job& job) {
  if (plan.problem.parameter_grads() == 0)
    clear(job, job.outputs[1].data, job.outputs[1].spec.bytes());
  with_sampler(job, [&](auto make_sampler, const ConstImages& input) {
    run_sampling_backward(plan, job, make_sampler, input, grid_sampling::gradients_of(job));
  });
}

}  // namespace
}  // namespace bevops::gpu

bevops::Backend bevops::grid_sampling::cuda_forward() {
  return make_backend<gpu::SamplingPlan, gpu::plan_forward, gpu::forward>();
}
bevops::Backend bevops::grid_sampling::cuda_backward() {
  return make_backend<gpu::SamplingPlan, gpu::plan_backward, gpu::backward>();
}

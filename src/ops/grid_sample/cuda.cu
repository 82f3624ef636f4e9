// grid_sample on CUDA: taps are found here, for ops/sampling to read.
#include "ops/sampling/cuda.cuh"

#include "ops/grid_sample/axis.h"
#include "ops/grid_sample/grid_sample.h"

namespace bevops::gpu {
namespace {

using grid_sampling::images_of;

#include "ops/grid_sample/position.inc"

template <class Real, int kTaps>
struct GridSampler {
  static constexpr bool kOutsideIsNaN = false;

  grid_sampling::Axes<Real, kTaps> axes;
  int64_t width;
  ConstImages grid;

  // Every lane of a team works this out, which in one warp costs no more than one lane doing so.
  struct Sample {
    const GridSampler& sampler;
    AxisTaps<Real, kTaps> x, y;

    BEVOPS_LANEWISE int64_t row(int j, int i) const {
      using Index = RowIndex<Real>;
      const auto line = static_cast<Index>(y.pixel[j]);
      const auto column = static_cast<Index>(x.pixel[i]);
      return (line | column) < 0 ? kOutside : (line * static_cast<Index>(sampler.width)) + column;
    }

    template <class Visit>
    BEVOPS_LANEWISE void for_each_tap(const Team& /*team*/, Visit visit) const {
      Real weight_x[kTaps];
      Real weight_y[kTaps];
      evaluate(sampler.axes.x.weights, x, weight_x);
      evaluate(sampler.axes.y.weights, y, weight_y);
      BEVOPS_UNROLL
      for (int tap = 0; tap < kTaps * kTaps; ++tap) {
        visit(tap, row(tap / kTaps, tap % kTaps), weight_x[tap % kTaps] * weight_y[tap / kTaps]);
      }
    }

    template <class Multiply>
    BEVOPS_LANEWISE void write_parameter_grads(const Team& team, Multiply multiply,
                                               const ParameterRows& to) const {
      int64_t rows[kTaps * kTaps];
      Real products[kTaps * kTaps];
      BEVOPS_UNROLL
      for (int tap = 0; tap < kTaps * kTaps; ++tap) rows[tap] = row(tap / kTaps, tap % kTaps);
      multiply(rows, products);
      if (team.lane != 0) return;
      const auto grad =
          find_sample_gradient(sampler.axes.x, sampler.axes.y, x, y,
                               [&](int j, int i) { return products[(j * kTaps) + i]; });
      store(to[0], 0, 0, grad.x);
      store(to[0], 0, 1, grad.y);
    }
  };

  BEVOPS_LANEWISE Sample locate(int64_t image, int64_t sample) const {
    const ConstMatrix points = grid[image];
    return {*this, find_axis_taps(axes.x, load<Real>(points, sample, 0)),
            find_axis_taps(axes.y, load<Real>(points, sample, 1))};
  }
};

template <class Run>
void with_sampler(const Job& job, grid_sampling::Inputs inputs, Run run) {
  const auto& options = job.call.options<GridSampleOptions>();
  const ArrayView& input = job.input(inputs.input);
  const ArrayView& grid = job.input(inputs.grid);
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
  with_sampler(job, grid_sampling::kForward, [&](auto make_sampler, const ConstImages& input) {
    run_sampling(plan, job, make_sampler, input, images_of(output, output.spec));
  });
}

void backward(const SamplingPlan& plan, Job& job) {
  if (plan.problem.parameter_grads() == 0)
    clear(job, job.outputs[1].data, job.outputs[1].spec.bytes());
  with_sampler(job, grid_sampling::kBackward, [&](auto make_sampler, const ConstImages& input) {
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

// grid_sample on CUDA: taps are found here, for ops/sampling to read.
#include "ops/sampling/common/cuda.cuh"

#include "ops/sampling/grid_sample/axis.h"
#include "ops/sampling/grid_sample/problem.h"

namespace bevops::gpu {
namespace {

#include "ops/sampling/grid_sample/position.inc"

template <class Real, int kSide, int kRank>
struct GridSampler {
  grid_sampling::Axes<Real, kSide, kRank> axes;
  ConstImageFinder grid;

  struct List {
    static constexpr int kTaps = decltype(axes)::kTapsPerSample;

    GridPoint<Real, kSide, kRank> point;

    BEVOPS_LANEWISE Taps<Real, kTaps> at(int64_t /*point*/) const {
      // Unsigned, since the row of a tap that is outside may wrap.
      using Index = std::make_unsigned_t<RowIndex<Real>>;
      Taps<Real, kTaps> taps;
      point.for_each_tap(
          [](Real whole) { return static_cast<Index>(static_cast<RowIndex<Real>>(whole)); },
          [](int64_t size) { return static_cast<Index>(size); },
          [&](int tap, Index row, Index signs, Real weight) {
            const bool outside = static_cast<RowIndex<Real>>(signs) < 0;
            taps.rows.at[tap] =
                outside ? RowIndex<Real>{kOutside} : static_cast<RowIndex<Real>>(row);
            taps.weights.at[tap] = weight;
          });
      return taps;
    }

    BEVOPS_LANEWISE void store_grads(int64_t /*point*/, const auto& /*rows*/,
                                     const Pack<Real, kTaps>& products,
                                     const ParameterRows& to) const {
      Real grad[kRank];
      point.find_gradient([&](int tap) { return products.at[tap]; }, grad);
      store_pair<Real>(to.of[0], to.sample, 0, {grad[0], grad[1]});
      if constexpr (kRank == 3) store(to.of[0], to.sample, 2, grad[2]);
    }
  };

  BEVOPS_LANEWISE ConstMatrix in(int64_t image) const { return grid[image]; }

  BEVOPS_LANEWISE List locate(const ConstMatrix& points, int64_t sample) const {
    const auto [x, y] = load_pair<Real>(points, sample, 0);
    Real at[kRank] = {x, y};
    if constexpr (kRank == 3) at[2] = load<Real>(points, sample, 2);
    return {{axes, at}};
  }
};

template <class Run>
void with_sampler(const Job& job, Run run) {
  const auto& options = job.call.options<GridSampleOptions>();
  const ArrayView& input = job.input(grid_sampling::form(job.call).input);
  const ArrayView& grid = job.input(grid_sampling::form(job.call).grid);
  grid_sampling::with_sample_shape(job.call, [&]<int kTaps, int kRank>() {
    run(
        [&]<class Real>() {
          return GridSampler<Real, kTaps, kRank>{{input, options},
                                                 grid_sampling::points_of(grid, grid)};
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

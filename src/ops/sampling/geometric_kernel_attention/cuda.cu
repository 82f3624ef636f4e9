// geometric_kernel_attention on CUDA: keys are found here, for ops/sampling to read.
#include <limits>

#include "ops/sampling/common/cuda.cuh"
#include "ops/sampling/common/pyramid.cuh"
#include "ops/sampling/geometric_kernel_attention/problem.h"

namespace bevops::gpu {
namespace {

using pyramid::heads_of;

#include "ops/sampling/geometric_kernel_attention/key.inc"

// A NaN location reads no row, and gives NaN in its place.
template <class Real>
struct KeySampler {
  const ListedLevel<Real>* levels;
  Divisor points;
  int64_t taps;
  PointParameters<ConstImageFinder> parameters;

  struct List {
    static constexpr int kTaps = 1;
    static constexpr Real kNaN = std::numeric_limits<Real>::quiet_NaN();

    const KeySampler& sampler;
    PointParameters<ConstMatrix> image;
    int64_t sample, count;

    BEVOPS_LANEWISE Taps<Real, 1> at(int64_t tap) const {
      const ListedLevel<Real> level = sampler.levels[sampler.points.divide(tap).quotient];
      const auto weight = load<Real>(image.weights, sample, tap);
      const auto [x, y] = load_pair<Real, true>(image.locations, sample, 2 * tap);
      const auto row = static_cast<RowIndex<Real>>(find_key<Real>(level, x, y));
      return {{row}, {row == kOutside ? kNaN : weight}};
    }

    BEVOPS_LANEWISE void store_grads(int64_t tap, const auto& rows, const Pack<Real, 1>& products,
                                     const ParameterRows& to) const {
      store(to.of[0], sample, tap, rows.at[0] == kOutside ? kNaN : products.at[0]);
    }
  };

  BEVOPS_LANEWISE auto in(int64_t image) const { return in_image(parameters, image); }
  BEVOPS_LANEWISE List locate(const PointParameters<ConstMatrix>& image, int64_t sample) const {
    return {*this, image, sample, taps};
  }
};

auto sampler_maker(const PyramidPlan& plan, const Job& job) {
  return [&plan, &job]<class Real>() {
    const ArrayView& locations = job.input(pyramid::form(job.call).locations);
    const ArrayView& weights = job.input(pyramid::form(job.call).weights);
    return KeySampler<Real>{list_levels<Real>(plan, job),
                            weights.shape[4],
                            plan.problem.taps,
                            {heads_of(locations, locations), heads_of(weights, weights)}};
  };
}

void plan_forward(PyramidPlan& plan, const Call& call, const Platform& platform) {
  plan_pyramid(plan, call, kernel_attention::forward_problem(plan, call), platform);
}

void plan_backward(PyramidPlan& plan, const Call& call, const Platform& platform) {
  plan_pyramid(plan, call, kernel_attention::backward_problem(plan, call), platform);
}

void forward(const PyramidPlan& plan, Job& job) {
  const ArrayView& value = job.input(pyramid::form(job.call).value);
  const Array& output = job.outputs[0];
  run_sampling(plan, job, sampler_maker(plan, job), heads_of(value, value),
               pyramid::joined_heads_of(output, output.spec, value.shape[2]));
}

void backward(const PyramidPlan& plan, Job& job) {
  const ArrayView& value = job.input(pyramid::form(job.call).value);
  run_sampling_backward(plan, job, sampler_maker(plan, job), heads_of(value, value),
                        kernel_attention::gradients_of(job));
}

}  // namespace
}  // namespace bevops::gpu

bevops::Backend bevops::kernel_attention::cuda_forward() {
  return make_backend<gpu::PyramidPlan, gpu::plan_forward, gpu::forward>();
}
bevops::Backend bevops::kernel_attention::cuda_backward() {
  return make_backend<gpu::PyramidPlan, gpu::plan_backward, gpu::backward>();
}

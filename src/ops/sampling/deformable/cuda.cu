// The deformable operators on CUDA: taps are found here, for ops/sampling to read.
#include "ops/sampling/common/cuda.cuh"
#include "ops/sampling/common/interpolation.h"
#include "ops/sampling/common/pyramid.cuh"
#include "ops/sampling/deformable/problem.h"

namespace bevops::gpu {
namespace {

using deformable::kLocations;
using deformable::kWeights;

#include "ops/sampling/deformable/point.inc"

template <class Real>
struct PointSampler {
  const ListedLevel<Real>* levels;
  bool aggregates;
  int64_t points;
  // Points in a row that share a level in attention, or a location in aggregation.
  Divisor run;
  Divisor level_count;
  PointParameters<ConstImageFinder> parameters;

  struct List {
    static constexpr int kTaps = kTapsPerPoint;

    const PointSampler& sampler;
    PointParameters<ConstMatrix> image;
    int64_t sample, count;

    BEVOPS_LANEWISE BilinearPoint<Real> point(int64_t index) const {
      const int64_t run = sampler.run.divide(index).quotient;
      const ListedLevel<Real> level =
          sampler.levels[sampler.aggregates ? sampler.level_count.divide(index).remainder : run];
      const auto weight = load<Real>(image.weights, sample, index);
      const auto [x, y] =
          load_pair<Real>(image.locations, sample, 2 * (sampler.aggregates ? run : index));
      // A dropped point is moved clear of the level, and loses its weight.
      const bool kept = !sampler.aggregates || is_in_view(x, y);
      return point_in_level<Real>(level, kept ? x : -2, y, kept ? weight : 0);
    }

    BEVOPS_LANEWISE Taps<Real, kTaps> at(int64_t index) const {
      return taps_of<Real>(point(index));
    }

    BEVOPS_LANEWISE void store_grads(int64_t index, const auto& /*rows*/,
                                     Pack<Real, kTaps> products, const ParameterRows& to) const {
      const SampleGradient<Real> grad = point(index).gradient(products.at);
      if (to.of[kWeights].data != nullptr) store(to.of[kWeights], sample, index, grad.factor);
      if (to.of[kLocations].data != nullptr)
        store_pair<Real>(to.of[kLocations], sample, 2 * index, {grad.x, grad.y});
    }
  };

  BEVOPS_LANEWISE auto in(int64_t image) const { return in_image(parameters, image); }
  BEVOPS_LANEWISE List locate(const PointParameters<ConstMatrix>& image, int64_t sample) const {
    return {*this, image, sample, points};
  }
};

// In aggregation, every group and level has a share of a location's gradient. A thread adds up
// those of one coordinate.
template <class Real>
struct AddShares {
  const Real* shares;  // [B,G,locations,L,2]
  int64_t batch, groups, locations, levels;
  Matrix sums;

  __device__ void operator()(int64_t block) const {
    const int64_t index = thread_in_grid(block);
    if (index >= 2 * batch * locations) return;
    const int64_t element = index / 2 / locations;
    const int64_t location = index / 2 % locations;
    Real sum = 0;
    for (int64_t group = 0; group < groups; ++group) {
      const int64_t first = ((((element * groups) + group) * locations) + location) * levels;
      for (int64_t level = 0; level < levels; ++level)
        sum += shares[(2 * (first + level)) + (index % 2)];
    }
    store(sums, 0, index, sum);
  }
};

struct BackwardPlan : PyramidPlan {
  bool adds_shares = false;
  NumberRegion shares;
};

auto sampler_maker(const PyramidPlan& plan, const Job& job) {
  return [&plan, &job]<class Real>() {
    const deformable::Operands operands = deformable::operands_of(job);
    const deformable::Points points(job.call);
    return PointSampler<Real>{list_levels<Real>(plan, job),
                              points.aggregates,
                              points.count,
                              points.aggregates ? points.location_run : points.level_run,
                              pyramid::levels_of(job).size(),
                              {operands.locations, operands.weights}};
  };
}

void plan_forward(PyramidPlan& plan, const Call& call, const Platform& platform) {
  plan_pyramid(plan, call, deformable::forward_problem(plan, call), platform);
}

void plan_backward(BackwardPlan& plan, const Call& call, const Platform& platform) {
  plan_pyramid(plan, call, deformable::backward_problem(plan, call), platform);
  const SamplingProblem& problem = plan.problem;
  const deformable::Points points(call);
  plan.adds_shares = points.aggregates && problem.parameters[kLocations].count > 0;
  if (plan.adds_shares) {
    plan.shares = reserve(plan, problem.real,
                          checked_product(problem.images, problem.samples, points.count, 2));
  }
}

void forward(const PyramidPlan& plan, Job& job) {
  run_sampling(plan, job, sampler_maker(plan, job), deformable::operands_of(job).features,
               deformable::output_of(job));
}

void backward(const BackwardPlan& plan, Job& job) {
  const SamplingProblem& problem = plan.problem;
  const deformable::Points points(job.call);
  SamplingGradients gradients = deformable::gradients_of(job);
  if (plan.adds_shares) {
    gradients.parameters[kLocations] = {
        {job.bytes_at(plan.shares), problem.real, 2 * points.count, 1},
        problem.samples * 2 * points.count};
  }
  run_sampling_backward(plan, job, sampler_maker(plan, job), deformable::operands_of(job).features,
                        gradients);
  if (!plan.adds_shares) return;
  const Array& sums = job.outputs[1];
  with_real_type(problem.real, [&]<class Real>() {
    launch(job,
           AddShares<Real>{job.at<Real>(plan.shares), sums.spec.shape[0], points.heads,
                           problem.samples * points.locations, points.location_run,
                           matrix_of(sums, 0, 1)},
           blocks_for(sums.spec.elements()));
  });
}

}  // namespace
}  // namespace bevops::gpu

bevops::Backend bevops::deformable::cuda_forward() {
  return make_backend<gpu::PyramidPlan, gpu::plan_forward, gpu::forward>();
}
bevops::Backend bevops::deformable::cuda_backward() {
  return make_backend<gpu::BackwardPlan, gpu::plan_backward, gpu::backward>();
}

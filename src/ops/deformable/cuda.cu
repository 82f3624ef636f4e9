// The deformable operators on CUDA: taps are found here, for ops/sampling to read.
#include "ops/deformable/deformable.h"
#include "ops/sampling/interpolation.h"
#include "ops/sampling/shared_points.cuh"

namespace bevops::gpu {
namespace {

using deformable::kLocations;
using deformable::kTapsPerPoint;
using deformable::kWeights;

#include "ops/sampling/level_bounds.inc"

#include "ops/deformable/point.inc"

template <class Real>
struct PointSampler {
  static constexpr bool kOutsideIsNaN = false;

  Levels levels;
  deformable::Points points;
  ConstImages locations, weights;

  struct Point : PointTaps<Real, kTapsPerPoint> {
    BilinearPoint<Real> bilinear;
  };

  struct List {
    const PointSampler& sampler;
    ConstMatrix locations, weights;
    int64_t count;

    BEVOPS_LANEWISE Point at(int64_t index) const {
      const deformable::Points& points = sampler.points;
      const int64_t location = points.aggregates ? index / points.location_run : index;
      const int64_t level =
          points.aggregates ? index % sampler.levels.size() : index / points.level_run;
      const Real x = load<Real>(locations, 0, 2 * location);
      const Real y = load<Real>(locations, 0, (2 * location) + 1);
      // A dropped point is moved clear of the level, and loses its weight.
      const bool kept = !points.aggregates || is_in_view(x, y);
      Point point{{},
                  {LevelBounds<Real>::of(sampler.levels[level]), kept ? x : -2, y,
                   kept ? load<Real>(weights, 0, index) : 0}};
      Real keys[kTapsPerPoint];
      point.bilinear.find_taps(keys, point.weight);
      BEVOPS_UNROLL
      for (int tap = 0; tap < kTapsPerPoint; ++tap)
        point.row[tap] = static_cast<RowIndex<Real>>(keys[tap]);
      return point;
    }

    BEVOPS_LANEWISE void store_grads(int64_t index, const Point& point,
                                     const Real (&products)[kTapsPerPoint],
                                     const ParameterRows& to) const {
      const SampleGradient<Real> grad = point.bilinear.gradient(products);
      if (to[kWeights].data != nullptr) store(to[kWeights], 0, index, grad.factor);
      if (to[kLocations].data == nullptr) return;
      store(to[kLocations], 0, 2 * index, grad.x);
      store(to[kLocations], 0, (2 * index) + 1, grad.y);
    }
  };

  BEVOPS_LANEWISE SharedPoints<List> locate(int64_t image, int64_t sample) const {
    return {{*this, locations[image].from(sample), weights[image].from(sample), points.count}};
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

struct BackwardPlan : SamplingPlan {
  bool adds_shares = false;
  Region shares;
};

// Checks the levels, unless the host has, and returns what makes a PointSampler.
auto sampler_maker(const Job& job, pyramid::Inputs inputs) {
  pyramid::check_levels_on_device(job, inputs);
  return [&job, inputs]<class Real>() {
    const deformable::Operands operands = deformable::operands_of(job, inputs);
    return PointSampler<Real>{
        pyramid::levels_of(job, inputs), {job.call, inputs}, operands.locations, operands.weights};
  };
}

void plan_forward(SamplingPlan& plan, const Call& call, const Platform& platform) {
  plan_sampling(plan, deformable::forward_problem(plan, call), platform);
}

void plan_backward(BackwardPlan& plan, const Call& call, const Platform& platform) {
  plan_sampling(plan, deformable::backward_problem(plan, call), platform);
  const SamplingProblem& problem = plan.problem;
  const deformable::Points points(call, pyramid::kBackward);
  plan.adds_shares = points.aggregates && problem.parameters[kLocations].count > 0;
  if (plan.adds_shares) {
    plan.shares = reserve(plan, checked_product(problem.images, problem.samples, points.count,
                                                2 * size_of(problem.real)));
  }
}

void forward(const SamplingPlan& plan, Job& job) {
  run_sampling(plan, job, sampler_maker(job, pyramid::kForward),
               deformable::operands_of(job, pyramid::kForward).features,
               deformable::output_of(job));
}

void backward(const BackwardPlan& plan, Job& job) {
  const SamplingProblem& problem = plan.problem;
  const deformable::Points points(job.call, pyramid::kBackward);
  SamplingGradients gradients = deformable::gradients_of(job);
  if (plan.adds_shares) {
    gradients.parameters[kLocations] = {
        {job.at<std::byte>(plan.shares), problem.real, 2 * points.count, 1},
        problem.samples * 2 * points.count};
  }
  run_sampling_backward(plan, job, sampler_maker(job, pyramid::kBackward),
                        deformable::operands_of(job, pyramid::kBackward).features, gradients);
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
  return make_backend<gpu::SamplingPlan, gpu::plan_forward, gpu::forward>();
}
bevops::Backend bevops::deformable::cuda_backward() {
  return make_backend<gpu::BackwardPlan, gpu::plan_backward, gpu::backward>();
}

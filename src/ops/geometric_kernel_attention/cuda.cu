// geometric_kernel_attention on CUDA: keys are found here, for ops/sampling to read.
#include "ops/sampling/cuda.cuh"

#include "ops/geometric_kernel_attention/attention.h"
#include "ops/sampling/levels.h"

namespace bevops::gpu {
namespace {

using kernel_attention::heads_of;

#include "ops/geometric_kernel_attention/key.inc"

// Rows that one thread has in flight.
constexpr int kTapsAtOnce = 4;

struct CheckLevels {
  Levels levels;
  int64_t keys;

  __device__ void operator()(int64_t block) const {
    const int64_t level = thread_in_grid(block);
    BEVOPS_DEVICE_ASSERT(level >= levels.size() || levels[level].fits(keys),
                         "spatial_shapes and level_start_index must give levels within value");
  }
};

template <class Real>
struct KeySampler {
  static constexpr bool kOutsideIsNaN = true;

  Levels levels;
  int64_t points, taps;
  ConstImages locations, weights;

  // Each lane of a team finds one tap's key, and shuffles pass it round.
  struct Sample {
    const KeySampler& sampler;
    ConstMatrix locations, weights;

    BEVOPS_LANEWISE RowIndex<Real> key(int64_t tap) const {
      if (tap >= sampler.taps) return kOutside;
      const Level level = sampler.levels[tap / sampler.points];
      const LevelBounds<Real> bounds{splat<Real>(level.start), splat<Real>(level.width),
                                     splat<Real>(level.width - 1), splat<Real>(level.height - 1)};
      return static_cast<RowIndex<Real>>(find_key(bounds, load<Real>(locations, 0, 2 * tap),
                                                  load<Real>(locations, 0, (2 * tap) + 1)));
    }

    BEVOPS_LANEWISE int taps_from(const Team& team, int64_t first) const {
      return static_cast<int>(std::min<int64_t>(team.size, sampler.taps - first));
    }

    template <class Visit>
    BEVOPS_LANEWISE void for_each_tap(const Team& team, Visit visit) const {
      for (int64_t first = 0; first < sampler.taps; first += team.size) {
        const int count = taps_from(team, first);
        const RowIndex<Real> row = key(first + team.lane);
        const Real weight = team.lane < count ? load<Real>(weights, 0, first + team.lane) : 0;
        for (int lane = 0; lane < count; lane += kTapsAtOnce) {
          BEVOPS_UNROLL
          for (int i = 0; i < kTapsAtOnce; ++i) {
            if (lane + i < count)
              visit(first + lane + i, team.from_lane(row, lane + i),
                    team.from_lane(weight, lane + i));
          }
        }
      }
    }

    template <class Multiply>
    BEVOPS_LANEWISE void write_parameter_grads(const Team& team, Multiply multiply,
                                               const Matrix& to) const {
      for (int64_t first = 0; first < sampler.taps; first += team.size) {
        const int count = taps_from(team, first);
        const RowIndex<Real> row = key(first + team.lane);
        Real own = 0;
        for (int lane = 0; lane < count; lane += kTapsAtOnce) {
          int64_t rows[kTapsAtOnce];
          Real products[kTapsAtOnce];
          BEVOPS_UNROLL
          for (int i = 0; i < kTapsAtOnce; ++i)
            rows[i] = lane + i < count ? team.from_lane(row, lane + i) : kOutside;
          multiply(rows, products);
          BEVOPS_UNROLL
          for (int i = 0; i < kTapsAtOnce; ++i) own = team.lane == lane + i ? products[i] : own;
        }
        if (team.lane < count) store(to, 0, first + team.lane, own);
      }
    }
  };

  BEVOPS_LANEWISE Sample locate(int64_t image, int64_t sample) const {
    return {*this, locations[image].from(sample), weights[image].from(sample)};
  }
};

// Checks the levels, unless the host has, and returns what makes a KeySampler.
auto sampler_maker(const SamplingPlan& plan, const Job& job, kernel_attention::Inputs inputs) {
  const Levels levels(job.input(inputs.spatial_shapes), job.input(inputs.level_start_index));
  if (!job.call.input(inputs.spatial_shapes).device.is_cpu() ||
      !job.call.input(inputs.level_start_index).device.is_cpu()) {
    launch(job, CheckLevels{levels, plan.problem.pixels}, blocks_for(levels.size()));
  }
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
  const ArrayView& value = job.input(kernel_attention::kForward.value);
  const Array& output = job.outputs[0];
  run_sampling(plan, job, sampler_maker(plan, job, kernel_attention::kForward),
               heads_of(value, value),
               kernel_attention::joined_heads_of(output, output.spec, value));
}

void backward(const SamplingPlan& plan, Job& job) {
  const ArrayView& value = job.input(kernel_attention::kBackward.value);
  run_sampling_backward(plan, job, sampler_maker(plan, job, kernel_attention::kBackward),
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

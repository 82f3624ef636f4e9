#include "ops/sampling/cuda_plan.h"

#include "core/dispatch.h"
#include "cuda/elements.cuh"
#include "cuda/launch.cuh"

namespace bevops::gpu {
namespace {

// With planar outputs, a warp of such teams still writes whole 32-byte sectors.
constexpr int kPlanarTeam = 4;
constexpr int64_t kSortedTaps = 1 << 22;

void plan_feature_sums(SamplingPlan& plan) {
  const SamplingProblem& problem = plan.problem;
  const int64_t real = size_of(problem.real);
  plan.sums_in_place = problem.feature_grads.dtype == problem.real &&
                       plan.padded_channels == problem.channels &&
                       (problem.feature_grads.channel_stride == 1 || !plan.in_packs);
  if (!plan.sums_in_place) {
    plan.feature_sums =
        reserve(plan, checked_product(problem.images, problem.pixels, plan.padded_channels, real));
  }
  if (!problem.deterministic || problem.taps == 0) return;
  plan.sorted_samples =
      std::max<int64_t>(1, std::min(kSortedTaps / problem.taps, problem.images * problem.samples));
  const int64_t taps = plan.sorted_samples * problem.taps;
  if (taps > UINT32_MAX) fail_overflow();
  plan.tap_pixels = reserve(plan, taps * 8, 2);
  plan.tap_numbers = reserve(plan, taps * 4, 2);
  plan.tap_weights = reserve(plan, taps * real);
}

}  // namespace

void plan_sampling(SamplingPlan& plan, const SamplingProblem& problem, const Platform& platform) {
  plan.problem = problem;
  const int64_t element = size_of(problem.features.dtype);
  const int64_t pack = kPackBytes / element;
  const bool ready = problem.features.channel_stride == 1 && problem.channels % pack == 0;
  const bool read_often =
      approximate_product(problem.samples, problem.taps, problem.inside_share) >=
      approximate_product(problem.pixels);
  plan.in_packs = real_type_for(problem.features.dtype) == problem.real && problem.channels > 2 &&
                  (ready || read_often);
  plan.padded_channels = plan.in_packs ? round_up(problem.channels, pack) : problem.channels;
  plan.repacks = plan.in_packs && !ready && (!problem.backward || problem.parameter_grads() > 0);
  if (plan.repacks) {
    plan.packed_features = reserve(
        plan, checked_product(problem.images, problem.pixels, plan.padded_channels, element));
  }
  if (problem.feature_grad) plan_feature_sums(plan);

  const int64_t packs = plan.in_packs ? plan.padded_channels / pack : problem.channels;
  plan.team_shift =
      shift_for(packs, problem.sample_values.channel_stride == 1 ? kWarpSize : kPlanarTeam);
  const int64_t samples_per_block = kBlockSize >> plan.team_shift;
  plan.variant = plan.in_packs ? "packs" : "channels";
  if (plan.repacks) plan.variant = "repacked";
  plan.tile = {{"samples", samples_per_block},
               {"channels", (plan.in_packs ? pack : 1) << plan.team_shift}};
  plan.split =
      split_blocks(ceil_div(problem.images * problem.samples, samples_per_block), platform);
}

}  // namespace bevops::gpu

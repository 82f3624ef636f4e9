#include "ops/sampling/common/cuda_plan.h"

#include "core/views/dispatch.h"
#include "cuda/channels.cuh"
#include "cuda/warp.cuh"

namespace bevops::gpu {
namespace {

// With planar outputs, a warp of such teams still writes whole 32-byte sectors.
constexpr int kPlanarTeam = 4;
// Enough to fill a large GPU. It is no property of the platform, since teams set the order of sums.
constexpr double kWantedThreads = 1 << 17;
// Repacking pays once each pixel is read this many times.
constexpr double kReadsThatRepayPacking = 6;
// A team takes further samples, to spread the cost of finding its image, while blocks are
// plentiful.
constexpr int64_t kMostRounds = 8;
constexpr int64_t kBlocksPerCore = 32;
// A thread adds a sample's taps one after another, and beyond this many float would drift.
constexpr int64_t kMostTapsInFloat = 1 << 11;
constexpr int64_t kSortedTaps = 1 << 22;

void plan_sorted_taps(SamplingPlan& plan) {
  const SamplingProblem& problem = plan.problem;
  SortedTapsPlan& sorted = plan.sorted;
  const int64_t samples = std::max<int64_t>(kSortedTaps / problem.taps, 1);
  sorted.samples = std::min(samples, problem.samples);
  sorted.images = std::min(samples / sorted.samples, problem.images);
  const int64_t taps = sorted.images * sorted.samples * problem.taps;
  if (taps > UINT32_MAX) fail_overflow();
  sorted.pixels = reserve<int64_t>(plan, taps);
  sorted.weights = reserve(plan, problem.real, taps);
  sorted.ordered_samples = reserve<uint32_t>(plan, taps);
  sorted.ordered_weights = reserve(plan, problem.real, taps);
  sorted.groups = {plan, taps, checked_product(sorted.images, problem.pixels)};
  sorted.segments = {plan, taps, problem.channels, problem.real};
}

void plan_feature_sums(SamplingPlan& plan) {
  const SamplingProblem& problem = plan.problem;
  plan.sums_in_place = problem.feature_grads.dtype == problem.real &&
                       plan.padded_channels == problem.channels &&
                       (problem.feature_grads.channel_stride == 1 || !plan.in_packs);
  if (!plan.sums_in_place) {
    plan.feature_sums = reserve(
        plan, problem.real, checked_product(problem.images, problem.pixels, plan.padded_channels));
  }
  if (problem.deterministic && problem.taps > 0 && problem.samples > 0) plan_sorted_taps(plan);
}

int64_t channels_per_thread(const SamplingPlan& plan) {
  const SamplingProblem& problem = plan.problem;
  return plan.in_packs ? pack_size(size_of(problem.features.dtype), problem.backward)
                       : pack_size(size_of(problem.real));
}

// Lanes run along channels where those are side by side, and otherwise along samples.
int64_t wanted_team(const SamplingPlan& plan) {
  const SamplingProblem& problem = plan.problem;
  const int64_t shares = ceil_div(problem.channels, channels_per_thread(plan));
  if (plan.in_packs && problem.sample_values.channel_stride != 1)
    return std::min<int64_t>(shares, kPlanarTeam);
  if (plan.in_packs) return shares;
  if (problem.features.channel_stride == 1)
    return std::max(shares, std::min<int64_t>(problem.channels, 8));
  const double samples = std::max(approximate_product(problem.images, problem.samples), 1.0);
  return std::min(shares, static_cast<int64_t>(kWantedThreads / samples));
}

void plan_tiles(SamplingPlan& plan, const Platform& platform) {
  const SamplingProblem& problem = plan.problem;
  plan.team_shift = shift_for(wanted_team(plan), kWarpSize);
  const int64_t teams = kBlockSize >> plan.team_shift;
  const auto blocks = [&](int64_t samples) {
    return checked_product(problem.images, ceil_div(problem.samples, samples));
  };
  const int64_t rounds =
      std::clamp<int64_t>(blocks(teams) / kBlocksPerCore / platform.cores, 1, kMostRounds);
  plan.tile_samples = static_cast<int>(teams * rounds);
  plan.tile = {{"samples", plan.tile_samples},
               {"channels", channels_per_thread(plan) << plan.team_shift}};
  plan.split = split_blocks(blocks(plan.tile_samples), platform);
}

}  // namespace

void plan_sampling(SamplingPlan& plan, const SamplingProblem& given, const Platform& platform) {
  SamplingProblem& problem = plan.problem = given;
  if (!problem.backward && problem.taps > kMostTapsInFloat) problem.real = DType::kFloat64;
  const int64_t element = size_of(problem.features.dtype);
  const int64_t pack = kPackBytes / element;
  const bool ready = problem.features.channel_stride == 1 && problem.channels % pack == 0;
  const bool read_often =
      approximate_product(problem.samples, problem.taps, problem.inside_share) >=
      approximate_product(problem.pixels, kReadsThatRepayPacking);
  plan.in_packs = real_type_for(problem.features.dtype) == problem.real && problem.channels > 2 &&
                  (ready || read_often);
  plan.padded_channels = plan.in_packs ? round_up(problem.channels, pack) : problem.channels;
  plan.repacks = plan.in_packs && !ready && (!problem.backward || problem.parameter_grads() > 0);
  if (plan.repacks) {
    plan.packed_features =
        reserve(plan, problem.features.dtype,
                checked_product(problem.distinct_images(), problem.pixels, plan.padded_channels));
  }
  if (problem.feature_grad) plan_feature_sums(plan);
  plan.variant = plan.in_packs ? "packs" : "channels";
  if (plan.repacks) plan.variant = "repacked";
  plan_tiles(plan, platform);
}

}  // namespace bevops::gpu

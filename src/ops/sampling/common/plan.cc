#include "ops/sampling/common/plan.h"

#include <algorithm>
#include <array>
#include <bit>

#include "cpu/lanes.h"
#include "cpu/rows.h"

namespace bevops {
namespace {

constexpr int64_t kMinBlockChannels = 16;
constexpr int64_t kMaxBlockChannels = SamplingPlan::kMaxBlockChannels;
// Channels-last features are best read in long runs, whatever the size of the slab.
constexpr int64_t kMaxContiguousChannels = 256;
// A slab that the L2 cache of any recent CPU holds.
constexpr double kCachedSlabBytes = 512 << 10;
// A slab that is read this many times over is worth aligning, even if it could be read in place.
constexpr double kReadsWorthPacking = 16;
// Transposing a pixel costs about this share of fetching it a channel at a time.
constexpr double kPlanarPackingCost = 0.25;
// One channel is converted a whole vector of pixels at a time.
constexpr double kOneChannelPackingCost = 0.1;
// The backward pass prefetches rows a sample ahead if that is far enough to hide the wait, and if
// most reads are first reads of features that outgrow the caches.
constexpr int64_t kMinTapsToPrefetch = 32;
constexpr double kMaxReadsToPrefetch = 4;
constexpr double kColdFeatureBytes = 8 << 20;
constexpr int64_t kMaxTileSamples = 512;
constexpr int64_t kTileShareOfFastMemory = 16;
// Fewer tasks than this per worker balance badly, unless they divide evenly.
constexpr int64_t kTasksPerWorker = 4;
constexpr int64_t kWantedBackwardTasks = 64;
constexpr double kMinCyclesPerPart = 100'000;

constexpr std::array<std::string_view, 4> kAccessNames = {"in_place", "packed", "packed_shared",
                                                          "fetched"};

double reads_per_pixel(const SamplingProblem& problem) {
  return approximate_product(problem.samples, problem.taps, problem.inside_share) /
         approximate_product(std::max<int64_t>(problem.pixels, 1));
}

double slab_bytes(const SamplingProblem& problem, int64_t channels) {
  return approximate_product(problem.pixels, channels, size_of(problem.real));
}

double cycles_per_slab(const SamplingPlan& plan) {
  const SamplingProblem& problem = plan.problem;
  const double row_cycles = cycles_per_row(plan.block_channels);
  const double rows = approximate_product(problem.samples, problem.taps + 2, problem.inside_share) +
                      (problem.feature_grad ? approximate_product(problem.pixels, 2) : 0);
  return rows * row_cycles * (problem.feature_grad ? 2 : 1);
}

double cycles(const SamplingPlan& plan) {
  return cycles_per_slab(plan) * approximate_product(plan.slabs());
}

bool is_channels_last(const SamplingProblem& problem) {
  return problem.features.channel_stride == 1 && problem.sample_values.channel_stride == 1;
}

// The widest block, up to `channels`, whose slab stays in cache.
int64_t cached_block_channels(const SamplingProblem& problem, int64_t channels) {
  // Narrower blocks find every tap again. Only the cache repays that, unless they are transposed.
  if (is_channels_last(problem) && slab_bytes(problem, kMinBlockChannels) > kCachedSlabBytes)
    return channels;
  while (channels > kMinBlockChannels &&
         slab_bytes(problem, std::min(channels, problem.channels)) > kCachedSlabBytes) {
    channels /= 2;
  }
  return channels;
}

void set_blocks(SamplingPlan& plan, int64_t block_channels) {
  plan.block_channels = std::clamp<int64_t>(plan.problem.channels, 1, block_channels);
  plan.blocks = std::max<int64_t>(1, ceil_div(plan.problem.channels, plan.block_channels));
}

bool usable_in_place(const SamplingPlan& plan, const ChannelLayout& layout) {
  const int64_t last_block = plan.block(plan.blocks - 1).size();
  const bool whole_vectors =
      padded_width(last_block) == last_block || (!plan.problem.backward && last_block >= 4);
  return layout.dtype == plan.problem.real && whole_vectors && layout.rows.merge() &&
         (layout.channel_stride == 1 || plan.problem.channels == 1);
}

double packing_cost(const SamplingProblem& problem, const ChannelLayout& layout) {
  if (problem.channels == 1) return kOneChannelPackingCost;
  return layout.channel_stride == 1 ? 1 : kPlanarPackingCost;
}

SlabAccess choose_access(const SamplingPlan& plan) {
  const SamplingProblem& problem = plan.problem;
  const double reads = reads_per_pixel(problem);
  if (usable_in_place(plan, problem.features)) {
    const bool cached = slab_bytes(problem, plan.block_channels) <= 2 * kCachedSlabBytes;
    // One head's rows, left in place, crowd into a few of the cache's sets.
    const bool spread = problem.adjacent_images > 1;
    return (cached || spread) && reads >= kReadsWorthPacking ? SlabAccess::kPacked
                                                             : SlabAccess::kInPlace;
  }
  return reads >= packing_cost(problem, problem.features) ? SlabAccess::kPacked
                                                          : SlabAccess::kFetched;
}

FeatureSums choose_sums(const SamplingPlan& plan) {
  const SamplingProblem& problem = plan.problem;
  const double reads = reads_per_pixel(problem);
  if (plan.parts > 1 || reads >= kReadsWorthPacking) return FeatureSums::kWholeSlab;
  if (usable_in_place(plan, problem.feature_grads)) return FeatureSums::kInPlace;
  // Touched rows are walked twice more: to clear them, and to store them.
  return 2 * reads < packing_cost(problem, problem.feature_grads) ? FeatureSums::kTouchedRows
                                                                  : FeatureSums::kWholeSlab;
}

bool is_worth_prefetching(const SamplingProblem& problem) {
  return problem.taps >= kMinTapsToPrefetch && reads_per_pixel(problem) < kMaxReadsToPrefetch &&
         slab_bytes(problem, problem.channels) * approximate_product(problem.images) >
             kColdFeatureBytes;
}

void size_tile(SamplingPlan& plan, const Platform& platform) {
  const SamplingProblem& problem = plan.problem;
  const int64_t real = size_of(problem.real);
  const int64_t row_bytes = padded_width(plan.block_channels) * real;
  const int64_t tap_bytes =
      (3 * real) + (plan.access == SlabAccess::kFetched ? 8 + real + row_bytes : 0);
  const int64_t sample_bytes = checked_sum(
      checked_product(problem.taps, tap_bytes),
      checked_sum(problem.location_bytes, row_bytes + (problem.parameter_grads() * real)));
  const int64_t fitting = platform.fast_memory_bytes / kTileShareOfFastMemory / sample_bytes;
  const int64_t lanes = std::max<int64_t>(platform.vector_bytes / real, 1);
  const int64_t whole_vectors = fitting >= lanes ? fitting / lanes * lanes : fitting;
  plan.tile_samples =
      std::clamp<int64_t>(std::min(whole_vectors, problem.samples), 1, kMaxTileSamples);
  plan.tile = {{"samples", plan.tile_samples}, {"channels", plan.block_channels}};
  plan.tile_bytes = plan.tile_samples * sample_bytes;
}

void split_into_parts(SamplingPlan& plan, int64_t part_samples, const Platform& platform) {
  const SamplingProblem& problem = plan.problem;
  plan.part_samples = std::max<int64_t>(part_samples, 1);
  plan.parts = std::max<int64_t>(ceil_div(problem.samples, plan.part_samples), 1);
  plan.split = split_tasks(checked_product(plan.slabs(), plan.parts), cycles(plan), platform);
  if (plan.access == SlabAccess::kPacked && plan.parts > 1) plan.access = SlabAccess::kShared;
  plan.pass_workers = useful_workers(cycles(plan), platform);
  plan.variant = kAccessNames.at(static_cast<size_t>(plan.access));
  plan.sample_values_in_place =
      !problem.computes_output_grad && usable_in_place(plan, problem.sample_values);
}

void reserve_tiles_and_slabs(SamplingPlan& plan) {
  const SamplingProblem& problem = plan.problem;
  const int64_t workers = plan.split.workers;
  const DType real = problem.real;
  const int64_t width = padded_width(plan.block_channels);
  const int64_t samples = plan.tile_samples + kMaxLanes;
  const int64_t taps = checked_product(samples, problem.taps);
  plan.tap_rows = reserve(plan, real, taps, workers);
  if (plan.access == SlabAccess::kFetched || plan.sums == FeatureSums::kTouchedRows)
    plan.picks = reserve<int64_t>(plan, taps, workers);
  plan.tap_weights = reserve(plan, real, taps, workers);
  plan.locations =
      reserve<std::byte>(plan, checked_product(samples, problem.location_bytes), workers);
  if (!plan.sample_values_in_place) {
    plan.sample_values = reserve(plan, real, plan.tile_samples * width, workers);
  }
  if (problem.parameter_grads() > 0) {
    plan.tap_products = reserve(plan, real, taps, workers);
    plan.parameter_grads = reserve(plan, real, samples * problem.parameter_grads(), workers);
  }

  // Every slab begins with the row that stands in for taps outside the image.
  int64_t rows = problem.pixels;
  if (plan.access == SlabAccess::kInPlace) rows = 0;
  if (plan.access == SlabAccess::kFetched) {
    rows = plan.tile_samples * problem.taps;
    plan.local_rows = reserve(plan, real, taps, workers);
  }
  plan.slab = reserve(plan, real, checked_product(rows + 1, width),
                      plan.access == SlabAccess::kShared ? plan.distinct_slabs() : workers);
}

// Each part of a slab sums the features' gradient apart, which costs time and memory.
int64_t backward_parts(const SamplingPlan& plan) {
  const SamplingProblem& problem = plan.problem;
  double parts = std::min(
      approximate_product(ceil_div(kWantedBackwardTasks, std::max<int64_t>(plan.slabs(), 1))),
      cycles_per_slab(plan) / kMinCyclesPerPart);
  if (problem.feature_grad) {
    const double reads = reads_per_pixel(problem);
    const double samples_per_pixel =
        reads / approximate_product(std::max<int64_t>(problem.taps, 1));
    const double affordable = std::min(reads / 32, samples_per_pixel / 2);
    parts = std::min(parts, std::max(affordable, plan.slabs() == 1 && reads >= 2 ? 2.0 : 1.0));
  }
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::max(parts, 1.0))));
}

void plan_forward(SamplingPlan& plan, const Platform& platform) {
  const SamplingProblem& problem = plan.problem;
  const bool channels_last = is_channels_last(problem);
  const bool stays_in_place = channels_last && reads_per_pixel(problem) < kReadsWorthPacking;
  const int64_t widest = channels_last ? kMaxContiguousChannels : kMaxBlockChannels;
  set_blocks(plan, stays_in_place ? widest : cached_block_channels(problem, widest));
  plan.access = choose_access(plan);
  size_tile(plan, platform);

  // A worker packs a slab for itself if there are enough to go round. Otherwise a task is a tile.
  const int64_t workers = useful_workers(cycles(plan), platform);
  // Heads lie side by side in memory. Take them in turns, unless that evicts their copies.
  const int64_t heads = problem.adjacent_images * plan.blocks;
  const bool all_cached =
      2 * slab_bytes(problem, plan.block_channels) * approximate_product(heads) <=
      approximate_product(platform.fast_memory_bytes);
  if (problem.adjacent_images > 1 &&
      (all_cached || reads_per_pixel(problem) < kReadsWorthPacking)) {
    plan.slabs_in_turn = heads;
  }
  const bool whole_slabs =
      plan.access == SlabAccess::kPacked && plan.slabs_in_turn == 1 &&
      (plan.slabs() % workers == 0 || plan.slabs() >= kTasksPerWorker * workers);
  split_into_parts(plan, whole_slabs ? problem.samples : plan.tile_samples, platform);
  reserve_tiles_and_slabs(plan);
}

void plan_backward(SamplingPlan& plan, const Platform& platform) {
  const SamplingProblem& problem = plan.problem;
  int64_t block = problem.features.channel_stride == 1
                      ? kMaxBlockChannels
                      : cached_block_channels(problem, kMaxBlockChannels);
  // More slabs are cheaper than more parts. A product of matrices needs a wider one to be fast.
  const int64_t narrowest = kMinBlockChannels * (problem.computes_output_grad ? 2 : 1);
  while (block > narrowest &&
         problem.images * ceil_div(problem.channels, block) < kTasksPerWorker) {
    block /= 2;
  }
  // Each block keeps its own share of the parameters' gradients: hold those to the size of `grad`.
  set_blocks(plan, std::max(block, round_up(problem.parameter_grads(), kMinBlockChannels)));
  // Only the parameters' gradients read the features.
  plan.access = problem.parameter_grads() > 0 ? choose_access(plan) : SlabAccess::kInPlace;
  size_tile(plan, platform);
  split_into_parts(plan, round_up(ceil_div(problem.samples, backward_parts(plan)), kMaxLanes),
                   platform);
  plan.sums = choose_sums(plan);
  plan.cold_in_place = is_worth_prefetching(problem);
  reserve_tiles_and_slabs(plan);

  if (problem.feature_grad && plan.sums != FeatureSums::kInPlace) {
    plan.feature_sums = reserve(plan, problem.real,
                                checked_product(problem.pixels, padded_width(plan.block_channels)),
                                plan.parts == 1 ? plan.split.workers : plan.split.tasks);
  }
  for (size_t kind = 0; kind < kParameterKinds; ++kind) {
    if (plan.slabs_sharing(kind) == 1) continue;
    plan.parameter_sums[kind] =
        reserve(plan, problem.real,
                checked_product(problem.samples, problem.parameters[kind].count), plan.slabs());
  }
}

}  // namespace

void plan_sampling(SamplingPlan& plan, const SamplingProblem& problem, const Platform& platform) {
  plan.problem = problem;
  if (problem.backward) return plan_backward(plan, platform);
  plan_forward(plan, platform);
}

}  // namespace bevops

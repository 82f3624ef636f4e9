#include "ops/bev_pool/cpu_plan.h"

#include <algorithm>
#include <array>
#include <bit>

#include "cpu/lanes.h"
#include "cpu/long_sums.h"
#include "cpu/rows.h"

namespace bevops::pooling {
namespace {

constexpr int64_t kMaxTileRows = 1024;
constexpr int64_t kTileShareOfFastMemory = 16;
// Entries crowd into the cells near the vehicle, so tiles differ greatly in cost.
constexpr int64_t kTasksPerCore = 16;
constexpr double kGroupingCyclesPerEntry = 3;
// How many rows can be transposed in the time that it takes to fetch one a channel at a time.
constexpr int64_t kPlanarRowsPerFetch = 4;

constexpr std::array<std::string_view, 3> kAccessNames = {"in_place", "packed", "fetched"};

// Rows in equal images.
struct Side {
  int64_t images;
  int64_t image_rows;

  int64_t rows() const { return images * image_rows; }
};

struct Source : Side {
  ArraySpec spec;  // with the channels as its last axis
  bool only_summed = false;
};

Side cell_side(const Sizes& sizes) { return {sizes.batch, sizes.grid_cells}; }
Side feature_side(const ArraySpec& features) {
  return {checked_product(features.shape[0], features.shape[1]),
          checked_product(features.shape[2], features.shape[3])};
}

SourceAccess choose_access(const PoolPlan& plan, const Source& source) {
  const int channels = source.spec.rank() - 1;
  const Sizes& sizes = plan.sizes;
  const bool readable =
      source.spec.dtype == sizes.real
          ? plan.width == sizes.channels
          : source.only_summed && has_long_sums(source.spec.dtype, sizes.real, sizes.channels);
  if (readable && axes_merge(source.spec, 0, channels) &&
      merged_stride(source.spec, 0, channels) == 1) {
    return SourceAccess::kInPlace;
  }
  const int64_t rows_per_fetch = source.spec.strides[channels] == 1 ? 1 : kPlanarRowsPerFetch;
  return plan.sizes.entries < source.rows() / rows_per_fetch ? SourceAccess::kFetched
                                                             : SourceAccess::kPacked;
}

void plan_grouping(PoolPlan& plan, int64_t keys, const Platform& platform) {
  const Sizes& sizes = plan.sizes;
  const int64_t real = size_of(sizes.real);
  // Each part counts every key, so parts are held to what the entries pay for.
  const int64_t parts = std::clamp<int64_t>(
      sizes.entries / (1 + (keys / 4)), 1,
      useful_workers(approximate_product(sizes.entries, kGroupingCyclesPerEntry), platform));
  GroupingPlan& grouping = plan.grouping;
  grouping.parts = {parts, parts};
  grouping.starts = reserve(plan, checked_product(checked_sum(keys, 1), 8));
  grouping.counts = reserve(plan, checked_product(keys, real), parts);
  grouping.sources = reserve(plan, checked_product(sizes.entries, real));
  grouping.weights = reserve(plan, checked_product(sizes.entries, real));
}

void plan_depth(PoolPlan& plan, const Call& call, Inputs inputs) {
  const Sizes& sizes = plan.sizes;
  if (!sizes.depths) return;
  const ArraySpec depth = with_merged_axes(plan, call, inputs.depth, 0, 4);
  GroupingPlan& grouping = plan.grouping;
  grouping.converts_depth = depth.dtype != sizes.real || merged_stride(depth, 0, 4) != 1;
  grouping.keeps_depths = inputs.grad >= 0 && call.options<BevPoolOptions>().depth_grad;
  if (grouping.converts_depth)
    grouping.converted_depth = reserve(plan, checked_product(*sizes.depths, size_of(sizes.real)));
  if (grouping.keeps_depths) grouping.depths = reserve(plan, checked_product(sizes.entries, 8));
}

void plan_pass(PoolPlan& plan, Side written, const Source& source, const Platform& platform) {
  const Sizes& sizes = plan.sizes;
  plan_grouping(plan, written.rows(), platform);
  plan.width = padded_width(sizes.channels);
  const int64_t row_bytes = checked_product(plan.width, size_of(sizes.real));
  const int64_t fitting = std::max<int64_t>(platform.fast_memory_bytes / row_bytes, 1);
  // Whole vectors of rows transpose fastest.
  const int64_t cached = round_up(ceil_div(fitting, kTileShareOfFastMemory), kMaxLanes);
  const auto balanced = static_cast<int64_t>(
      std::bit_ceil<uint64_t>(written.rows() / (kTasksPerCore * platform.cores)));
  plan.tile_rows = std::min({cached, std::max(balanced, kMaxLanes), fitting, kMaxTileRows});
  plan.tile = {{"rows", plan.tile_rows}, {"channels", sizes.channels}};
  plan.tile_bytes = checked_product(plan.tile_rows, row_bytes);

  const auto split = [&](Side side, int64_t entries) {
    const double rows = approximate_product(entries) + approximate_product(side.rows(), 4);
    return split_tasks(side.images * ceil_div(side.image_rows, plan.tile_rows),
                       rows * (2 + (approximate_product(plan.width) / 12)), platform);
  };
  plan.split = split(written, sizes.entries);
  plan.tile_scratch = reserve(plan, plan.tile_bytes, plan.split.workers);
  plan.access = choose_access(plan, source);
  plan.variant = kAccessNames.at(static_cast<size_t>(plan.access));
  if (plan.access == SourceAccess::kPacked) {
    plan.packing = split(source, 0);
    plan.source = reserve(plan, checked_product(source.rows(), row_bytes));
  } else if (plan.access == SourceAccess::kFetched) {
    plan.packing = split({1, sizes.entries}, sizes.entries);
    plan.source = reserve(plan, checked_product(sizes.entries, row_bytes));
    plan.offsets = reserve(plan, plan.tile_rows * 8, plan.packing.workers);
  }
}

}  // namespace

void plan_forward(PoolPlan& plan, const Call& call, const Platform& platform) {
  plan.sizes = Sizes(call, kForward);
  plan_depth(plan, call, kForward);
  const ArraySpec features = with_merged_axes(plan, call, kForward.features, 2, 3);
  plan_pass(plan, cell_side(plan.sizes), {feature_side(features), features, /*only_summed=*/true},
            platform);
}

void plan_backward(PoolPlan& plan, const Call& call, const Platform& platform) {
  plan.sizes = Sizes(call, kBackward);
  plan_depth(plan, call, kBackward);
  const ArraySpec features = with_merged_axes(plan, call, kBackward.features, 2, 3);
  const ArraySpec grad = with_merged_axes(plan, call, kBackward.grad, 2, 4);
  const Dims& strides = grad.strides;
  const ArraySpec channels_last(grad.dtype, {grad.shape[0], plan.sizes.grid_cells, grad.shape[1]},
                                {strides[0], merged_stride(grad, 2, 4), strides[1]});
  plan_pass(plan, feature_side(features), {cell_side(plan.sizes), channels_last}, platform);
}

}  // namespace bevops::pooling

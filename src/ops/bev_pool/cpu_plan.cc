#include "ops/bev_pool/cpu_plan.h"

#include "cpu/lanes.h"
#include "cpu/rows.h"

namespace bevops::pooling {
namespace {

constexpr int64_t kMaxTileRows = 256;
constexpr int64_t kTileShareOfFastMemory = 8;
constexpr double kGroupingCyclesPerEntry = 3;

// Rows in equal images.
struct Side {
  int64_t images;
  int64_t image_rows;

  int64_t rows() const { return images * image_rows; }
};

Side cell_side(const Sizes& sizes) { return {sizes.batch, sizes.grid_cells}; }
Side feature_side(const ArraySpec& features) {
  return {checked_product(features.shape[0], features.shape[1]),
          checked_product(features.shape[2], features.shape[3])};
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

// `source_type` is given if the source is one matrix with adjacent channels.
void plan_pass(PoolPlan& plan, Side written, Side source, std::optional<DType> source_type,
               const Platform& platform) {
  const Sizes& sizes = plan.sizes;
  plan_grouping(plan, written.rows(), platform);
  plan.width = padded_width(sizes.channels);
  const int64_t row_bytes = checked_product(plan.width, size_of(sizes.real));
  // Whole vectors of rows transpose fastest.
  const int64_t fitting = std::max<int64_t>(platform.fast_memory_bytes / row_bytes, 1);
  plan.tile_rows = std::min(
      {round_up(ceil_div(fitting, kTileShareOfFastMemory), kMaxLanes), fitting, kMaxTileRows});
  plan.tile = {{"rows", plan.tile_rows}, {"channels", sizes.channels}};
  plan.tile_bytes = checked_product(plan.tile_rows, row_bytes);

  const auto split = [&](Side side, int64_t entries) {
    const double rows = approximate_product(entries) + approximate_product(side.rows(), 4);
    return split_tasks(side.images * ceil_div(side.image_rows, plan.tile_rows),
                       rows * (2 + (approximate_product(plan.width) / 12)), platform);
  };
  plan.split = split(written, sizes.entries);
  plan.tile_scratch = reserve(plan, plan.tile_bytes, plan.split.workers);
  plan.packs_source = source_type != sizes.real || plan.width != sizes.channels;
  plan.variant = plan.packs_source ? "packed" : "in_place";
  if (!plan.packs_source) return;
  plan.packing = split(source, 0);
  plan.source = reserve(plan, checked_product(source.rows(), row_bytes));
}

std::optional<DType> type_if(bool usable, const ArraySpec& spec) {
  return usable ? std::optional(spec.dtype) : std::nullopt;
}

}  // namespace

void plan_forward(PoolPlan& plan, const Call& call, const Platform& platform) {
  plan.sizes = Sizes(call, kForward);
  plan_depth(plan, call, kForward);
  const ArraySpec features = with_merged_axes(plan, call, kForward.features, 2, 3);
  plan_pass(plan, cell_side(plan.sizes), feature_side(features),
            type_if(axes_merge(features, 0, 4) && merged_stride(features, 0, 4) == 1, features),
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
  plan_pass(
      plan, feature_side(features), cell_side(plan.sizes),
      type_if(axes_merge(channels_last, 0, 2) && merged_stride(channels_last, 0, 2) == 1, grad),
      platform);
}

}  // namespace bevops::pooling

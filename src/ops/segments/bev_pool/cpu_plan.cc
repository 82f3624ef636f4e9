#include "ops/segments/bev_pool/cpu_plan.h"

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

// How many rows can be transposed in the time that it takes to fetch one a channel at a time.
constexpr int64_t kPlanarRowsPerFetch = 4;

constexpr std::array<std::string_view, 3> kAccessNames = {"in_place", "packed", "fetched"};

// Rows in equal images.
struct Side {
  int64_t images;
  int64_t image_rows;

  int64_t rows() const { return images * image_rows; }
};

// Of an array with the channels last, whose images are the runs of its rows.
Side side_of(const ArraySpec& spec) {
  const int64_t rows = checked_product(spec.shape[0], spec.shape[1], spec.shape[2], spec.shape[3]);
  const int64_t run = JoinedAxes(spec, 0, 3).run_length();
  return {rows == 0 ? 0 : rows / run, run};
}

Side cell_side(const Sizes& sizes) { return {sizes.batch, sizes.grid_cells}; }
Side feature_side(const ArraySpec& features) {
  return {checked_product(features.shape[0], features.shape[1]),
          checked_product(features.shape[2], features.shape[3])};
}

bool is_seldom_read(const Sizes& sizes, int64_t rows) {
  return sizes.entries < rows / kPlanarRowsPerFetch;
}

SourceAccess choose_access(const PoolPlan& plan, const ArraySpec& source, bool only_summed) {
  const Sizes& sizes = plan.sizes;
  const bool readable =
      source.dtype == sizes.real
          ? plan.width == sizes.channels
          : only_summed && has_long_sums(source.dtype, sizes.real, sizes.channels);
  if (readable && axes_merge(source, 0, 4) && merged_stride(source, 0, 4) == 1)
    return SourceAccess::kInPlace;
  const int64_t rows_per_fetch = source.strides[4] == 1 ? 1 : kPlanarRowsPerFetch;
  return sizes.entries < side_of(source).rows() / rows_per_fetch ? SourceAccess::kFetched
                                                                 : SourceAccess::kPacked;
}

// Numbers the distinct elements along axes 0 to `last`, if any of those is broadcast.
std::optional<JoinedAxes> distinct_numbers(const ArraySpec& spec, int last) {
  if (spec.elements() == 0 || !repeats_along(spec, 0, last)) return std::nullopt;
  Dims distinct = without_repeats(spec, 0, last).shape;
  for (int axis = last + 1; axis < spec.rank(); ++axis) distinct[axis] = 1;
  return JoinedAxes(broadcast_from(distinct, spec), 0, last);
}

void plan_depth(PoolPlan& plan, const Call& call) {
  const Sizes& sizes = plan.sizes;
  if (!sizes.depths) return;
  const ArraySpec given = with_joinable_axes(plan, call, form(call).depth, 0, 4);
  const ArraySpec depth = without_repeats(given, 0, 4);
  TermsPlan& terms = plan.terms;
  terms.distinct_depths = distinct_numbers(given, 4);
  terms.depth_count = depth.elements();
  terms.depth_axes = {depth, 0, 4};
  terms.converts_depth =
      depth.dtype != sizes.real || !terms.depth_axes.merge() || merged_stride(depth, 0, 4) != 1;
  terms.keeps_depths = form(call).is_backward() && call.options<BevPoolOptions>().depth_grad;
  if (terms.converts_depth) terms.converted_depth = reserve(plan, sizes.real, terms.depth_count);
  if (terms.keeps_depths) terms.depths = reserve<int64_t>(plan, sizes.entries);
}

void plan_pass(PoolPlan& plan, Side written, const ArraySpec& source, bool only_summed,
               const Platform& platform) {
  const Sizes& sizes = plan.sizes;
  plan.terms.groups = {plan, sizes.entries, {0, written.rows()}, sizes.real, platform};
  plan.terms.sources = reserve(plan, sizes.real, sizes.entries);
  plan.terms.weights = reserve(plan, sizes.real, sizes.entries);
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
                       rows * cycles_per_row(plan.width), platform);
  };
  plan.split = split(written, sizes.entries);
  plan.tile_scratch = reserve(plan, sizes.real, plan.tile_rows * plan.width, plan.split.workers);
  const ArraySpec distinct = without_repeats(source, 0, 3);
  plan.access = choose_access(plan, distinct, only_summed);
  plan.source_spec = plan.access == SourceAccess::kFetched ? source : distinct;
  if (plan.access != SourceAccess::kFetched) plan.distinct_rows = distinct_numbers(source, 3);
  plan.variant = kAccessNames.at(static_cast<size_t>(plan.access));
  if (plan.access == SourceAccess::kPacked) {
    plan.packing = split(side_of(distinct), 0);
    plan.source = reserve(plan, sizes.real, checked_product(side_of(distinct).rows(), plan.width));
  } else if (plan.access == SourceAccess::kFetched) {
    plan.packing = split({1, sizes.entries}, sizes.entries);
    plan.source = reserve(plan, sizes.real, checked_product(sizes.entries, plan.width));
    plan.picks = reserve<int64_t>(plan, plan.tile_rows, plan.packing.workers);
  }
}

}  // namespace

void plan_forward(PoolPlan& plan, const Call& call, const Platform& platform) {
  plan.sizes = Sizes(call);
  plan_depth(plan, call);
  const ArraySpec features = with_joinable_axes(plan, call, form(call).features, 2, 3,
                                                is_seldom_read(plan.sizes, plan.sizes.rows));
  plan_pass(plan, cell_side(plan.sizes), features, /*only_summed=*/true, platform);
}

void plan_backward(PoolPlan& plan, const Call& call, const Platform& platform) {
  plan.sizes = Sizes(call);
  plan_depth(plan, call);
  const ArraySpec features =
      with_joinable_axes(plan, call, form(call).features, 2, 3,
                         /*seldom_read=*/!call.options<BevPoolOptions>().depth_grad);
  const ArraySpec grad = with_joinable_axes(plan, call, form(call).grad, 2, 4,
                                            is_seldom_read(plan.sizes, plan.sizes.cells));
  const auto channels_last = [](const Dims& of) { return Dims{of[0], of[2], of[3], of[4], of[1]}; };
  plan_pass(plan, feature_side(features),
            {grad.dtype, channels_last(grad.shape), channels_last(grad.strides)},
            /*only_summed=*/false, platform);
}

}  // namespace bevops::pooling

#include "ops/sampling/deform_conv/cpu_plan.h"

#include "cpu/matrix.h"
#include "cpu/rows.h"

namespace bevops::deform_conv {
namespace {

constexpr int64_t kPixelsPerCopy = 256;
// Whole vectors of pixels, and whole blocks of a product's rows.
constexpr int64_t kTileStep = 48;
constexpr int64_t kLongestTile = 4 * kTileStep;
// These two set the order of the weights' sums, so the platform has no say in them.
constexpr int64_t kWeightTile = 128;
constexpr int64_t kWantedWeightTasks = 64;
constexpr double kProductsPerCycle = 12;

// Of sampling and multiplying every tap.
double cycles(const ConvProblem& problem) {
  const double products =
      approximate_product(problem.channels, in_whole_panels(problem.group_outputs));
  const double sampling =
      4 * cycles_per_row(problem.view_channels) * approximate_product(problem.offset_groups);
  return approximate_product(problem.images, problem.outputs(), problem.taps(),
                             (products / kProductsPerCycle) + sampling);
}

void plan_weight_grad(BackwardPlan& plan, bool weight_grad, const Platform& platform) {
  const ConvProblem& conv = plan.conv;
  const int64_t pitch = in_whole_panels(conv.group_outputs);
  const int64_t taps = weight_grad ? conv.taps() : 1;
  const int64_t tiles = checked_product(conv.images, ceil_div(conv.outputs(), kWeightTile));
  // The parts' sums together are no larger than one tap's columns.
  const int64_t affordable = tiles / std::max<int64_t>(ceil_div(taps * pitch, kWeightTile), 1);
  plan.weight_parts = std::clamp<int64_t>(affordable, 1, ceil_div(kWantedWeightTasks, taps));
  plan.weight_split = split_tasks(taps * plan.weight_parts, cycles(conv), platform);
  plan.columns = {plan, conv, kWeightTile, plan.weight_split.workers};
  plan.grad_panels =
      reserve(plan, conv.real, checked_product(kWeightTile, pitch), plan.weight_split.workers);
  plan.weight_sums = reserve(plan, conv.real, checked_product(conv.channels + conv.groups, pitch),
                             plan.weight_split.tasks);
}

}  // namespace

ChannelRowsPlan::ChannelRowsPlan(Plan& plan, const ArraySpec& images, DType real,
                                 const Platform& platform)
    : copies(images.dtype != real || (images.strides[1] != 1 && images.shape[1] > 1)),
      distinct(without_repeats(images, 0, 0).shape[0]),
      extent{checked_product(images.shape[2], images.shape[3]), images.shape[1]},
      pitch(extent.columns > 1 ? round_up(extent.columns, 4) : 1) {
  if (!copies) return;
  split = split_tasks(checked_product(distinct, ceil_div(extent.rows, kPixelsPerCopy)),
                      approximate_product(distinct, extent.rows, extent.columns), platform);
  copy = reserve(plan, real, checked_product(distinct, extent.rows, pitch));
}

ConstImages ChannelRowsPlan::make(const Job& job, const ConstImages& given) const {
  if (!copies) {
    ConstImages same = given;
    same.first.column_stride = 1;
    return same;
  }
  const Images rows{{job.bytes_at(copy), copy.dtype, pitch, 1},
                    distinct > 1 ? extent.rows * pitch : 0};
  const int64_t runs = ceil_div(extent.rows, kPixelsPerCopy);
  job.for_each_task(split, [&](int64_t /*worker*/, int64_t task) {
    const Range pixels = piece(task % runs, kPixelsPerCopy, extent.rows);
    if (extent.columns == 0) return;
    load_rows(given[task / runs].from(pixels.begin), rows[task / runs].from(pixels.begin),
              {pixels.size(), extent.columns});
  });
  return rows;
}

PanelsPlan::PanelsPlan(Plan& plan, const ConvProblem& problem, bool transposed,
                       const Platform& platform)
    : transposed(transposed),
      groups(problem.groups),
      extent{problem.group_channels, problem.group_outputs} {
  if (transposed) extent = {extent.columns, extent.rows};
  const int64_t count = checked_product(problem.taps(), groups);
  split = split_tasks(count, approximate_product(count, extent.rows, extent.columns, 2), platform);
  panels = reserve(plan, problem.real,
                   checked_product(extent.rows, in_whole_panels(extent.columns)), count);
}

void PanelsPlan::pack(const Job& job, const ConstImages& weights) const {
  if (extent.rows == 0 || extent.columns == 0) return;
  job.for_each_task(split, [&](int64_t /*worker*/, int64_t task) {
    const int64_t first = task % groups * (transposed ? extent.rows : extent.columns);
    const ConstMatrix own = weights[task / groups].from(0, first);
    pack_panels(transposed ? own.transposed() : own, extent, job.bytes_at(panels, task),
                panels.dtype);
  });
}

ColumnsPlan::ColumnsPlan(Plan& plan, const ConvProblem& problem, int64_t pixels, int64_t workers)
    : pixels(pixels),
      // An odd number of cache lines, so that a column does not crowd into a few of the cache's
      // sets.
      pitch((ceil_div(problem.channels, kMaxLanes) | 1) * kMaxLanes),
      columns(reserve(plan, problem.real, checked_product(pixels, pitch), workers)),
      locations(reserve(plan, problem.real, 3 * pixels, workers)),
      tap_rows(reserve(plan, problem.real, 4 * pixels, workers)),
      tap_weights(reserve(plan, problem.real, 4 * pixels, workers)),
      outside(reserve(plan, problem.real, problem.view_channels, workers)) {}

void plan_forward(ForwardPlan& plan, const Call& call, const Platform& platform) {
  const ConvProblem& conv = plan.conv = {plan, call};
  plan.input = {plan, conv.input, conv.real, platform};
  plan.weights = {plan, conv, /*transposed=*/false, platform};
  const int64_t sums = checked_product(conv.groups, in_whole_panels(conv.group_outputs));
  const int64_t pixel_bytes = (conv.channels + sums + 1) * size_of(conv.real);
  // The weights need the rest of the cache.
  const int64_t fitting = platform.fast_memory_bytes / 2 / pixel_bytes / kTileStep * kTileStep;
  const int64_t tile = std::clamp(fitting, kTileStep, kLongestTile);
  plan.variant = "tap_by_tap";
  plan.tile = {{"pixels", tile}};
  plan.split = split_tasks(checked_product(conv.images, ceil_div(conv.outputs(), tile)),
                           cycles(conv), platform);
  plan.columns = {plan, conv, tile, plan.split.workers};
  plan.sums = reserve(plan, conv.real, checked_product(tile, sums), plan.split.workers);
}

void plan_backward(BackwardPlan& plan, const Call& call, const Platform& platform) {
  const ConvProblem& conv = plan.conv = {plan, call};
  const auto& options = call.options<DeformConvOptions>();
  SamplingProblem sampling = conv.backward_sampling(call);
  sampling.samples = checked_product(conv.taps(), conv.outputs());
  sampling.location_bytes = 3 * size_of(conv.real);
  sampling.features = {conv.real, 1};
  sampling.computes_output_grad = true;
  plan_sampling(plan, sampling, platform);

  if (options.weight_grad || sampling.parameter_grads() > 0)
    plan.input = {plan, conv.input, conv.real, platform};
  plan.grad = {plan, conv.grad, conv.real, platform};
  if (options.input_grad || sampling.parameter_grads() > 0)
    plan.weights = {plan, conv, /*transposed=*/true, platform};
  plan.offset_grads = reserve(plan, conv.real, call.outputs()[kOffsetGrad].elements());
  if (options.weight_grad || options.bias_grad)
    plan_weight_grad(plan, options.weight_grad, platform);
}

}  // namespace bevops::deform_conv

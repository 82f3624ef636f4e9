#include "ops/sampling/roi_align/cpu_plan.h"

#include "cpu/lanes.h"
#include "cpu/rows.h"

namespace bevops::roi {
namespace {

// Two cache lines of each pixel: few enough that a large image's slab stays in the last cache, and
// enough to repay finding the taps again for each block.
constexpr int64_t kPlanarBlock = 32;
constexpr int64_t kContiguousBlock = 256;
constexpr int64_t kPartsPerWorker = 8;
// A guess, since it depends on the boxes.
constexpr double kTapsPerBin = 16;

// An image that outgrows the last cache, and is read several times over, is faster slab by slab.
bool is_worth_packing(const RoiProblem& problem) {
  constexpr double kCachedBytes = 16 << 20;
  constexpr double kReads = 4;
  return problem.channels > kPlanarBlock &&
         approximate_product(problem.pixels(), problem.channels, size_of(problem.real)) >
             kCachedBytes &&
         approximate_product(problem.boxes, problem.all_bins(), kTapsPerBin) >
             approximate_product(problem.images, problem.pixels(), kReads);
}

void reserve_scratch(RoiPlan& plan, bool backward) {
  const RoiProblem& problem = plan.problem;
  const DType real = problem.real;
  const int64_t workers = plan.split.workers;
  const int64_t width = padded_width(plan.block_channels);
  const int64_t taps = RoiPlan::kBatchTaps + (4 * kMaxLanes);
  // Each begins with the row that stands in for taps outside the image.
  plan.slab = reserve(plan, real, checked_product(plan.in_place ? 1 : problem.pixels() + 1, width),
                      workers);
  if (!plan.in_place && !backward) {
    plan.fetched = reserve(plan, real, (RoiPlan::kBatchTaps + 1) * width, workers);
    plan.picks = reserve<int64_t>(plan, taps, workers);
  }
  plan.bin_values = reserve(plan, real, RoiPlan::kBatchBins * width, workers);
  plan.tap_rows = reserve(plan, real, taps, workers);
  plan.tap_weights = reserve(plan, real, taps, workers);
  plan.points = reserve(plan, real, taps / 2, workers);
  for (const int axis : {kY, kX}) {
    const int64_t samples =
        checked_sum(checked_product(problem.bins[axis], widest_window(problem)), kMaxLanes);
    plan.axes[axis] = {reserve(plan, real, samples, workers),
                       reserve(plan, real, checked_product(samples, 2), workers),
                       reserve(plan, real, samples * 2, workers),
                       reserve<int64_t>(plan, problem.bins[axis] + 1, workers)};
  }
}

}  // namespace

void plan_on_cpu(RoiPlan& plan, const Call& call, const Platform& platform) {
  const RoiProblem& problem = plan.problem = RoiProblem(call);
  plan.variant = "empty";
  if (call.outputs()[0].elements() == 0) return;
  const bool backward = form(call).grad >= 0;
  if (backward) with_merged_axes(plan, call, form(call).grad, 2, 3);
  const ArraySpec& features = backward ? call.outputs()[0] : call.input(form(call).input);
  plan.pixels = {features, 2, 3};

  const double rows = approximate_product(problem.boxes, problem.all_bins(), kTapsPerBin) +
                      (backward ? approximate_product(problem.images, problem.pixels()) : 0);
  const double cycles = rows * cycles_per_row(problem.channels);
  const int64_t workers = useful_workers(cycles, platform);
  const bool contiguous = features.strides[1] == 1 || problem.channels == 1;
  plan.in_place = contiguous && features.dtype == problem.real && plan.pixels.merge() &&
                  padded_width(problem.channels) == problem.channels && !is_worth_packing(problem);
  int64_t block = plan.in_place ? kContiguousBlock : kPlanarBlock;
  // Only a slab's owner adds to it, and a slab that is copied is best copied once.
  while ((backward || !plan.in_place) && block > kMaxLanes &&
         problem.images * ceil_div(problem.channels, block) < workers) {
    block /= 2;
  }
  plan.block_channels = std::min(block, problem.channels);
  plan.blocks = ceil_div(problem.channels, plan.block_channels);
  const int64_t slabs = checked_product(problem.images, plan.blocks);
  if (!backward) {
    plan.parts =
        ceil_div(workers * (plan.in_place ? kPartsPerWorker : 1), std::max<int64_t>(slabs, 1));
  }
  plan.variant = plan.in_place ? "in_place" : "packed";
  plan.tile = {{"bins", RoiPlan::kBatchBins}, {"channels", plan.block_channels}};
  plan.split = split_between(workers, slabs * plan.parts);

  plan.grids = reserve_for<BoxGrid>(plan, problem.real, problem.boxes);
  plan.images = reserve<int64_t>(plan, problem.boxes);
  plan.order = reserve<int64_t>(plan, problem.boxes);
  plan.by_image = {plan, problem.boxes, {0, problem.images}, DType::kInt32, platform};
  reserve_scratch(plan, backward);
}

}  // namespace bevops::roi

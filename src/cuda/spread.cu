#include "cuda/spread.h"

#include "cuda/divisor.cuh"
#include "cuda/elements.cuh"
#include "cuda/launch.cuh"

namespace bevops::gpu {
namespace {

template <class Real>
struct SpreadGradient {
  IndexVector index;
  Groups groups;
  const int32_t* winners;
  ConstMatrix grad;
  Divisor channels;
  Reduction reduction;
  Matrix target;

  __device__ Real share(int64_t row, int64_t channel) const {
    const int64_t group = index[row];
    // Only voxel_reduce's index comes unchecked, so the message has its name for it.
    BEVOPS_DEVICE_ASSERT(group >= -1 && group < groups.count,
                         "inverse must be from -1 to the last row of grad");
    if (group < 0) return 0;
    if (winners != nullptr && winners[(group * channels.size()) + channel] != row) return 0;
    const Real whole = load<Real>(grad, group, channel);
    if (reduction != Reduction::kMean) return whole;
    return mean_of(whole, groups.starts[group + 1] - groups.starts[group]);
  }

  __device__ void operator()(int64_t block) const {
    const auto [row, channel] = channels.divide(thread_in_grid(block));
    if (row < index.size) store(target, row, channel, share(row, channel));
  }
};

}  // namespace

SpreadPlan::SpreadPlan(Plan& plan, Extent source, int64_t count, DType real, Reduction reduction,
                       const Platform& platform)
    : real(real), reduction(reduction), channels(source.columns), count(count) {
  plan.variant = "elements";
  plan.tile = {{"elements", kBlockSize}};
  plan.split = split_blocks(blocks_for(checked_product(source.rows, channels)), platform);
  if (reduction != Reduction::kSum) groups = {plan, source.rows, count};
  if (!is_extreme(reduction)) return;
  segments = {plan, source.rows, channels, real, /*finds_extremes=*/true};
  winners = reserve<int32_t>(plan, checked_product(count, channels));
}

void spread_gradient(const SpreadPlan& plan, const Job& job, const IndexVector& index,
                     const ConstMatrix& source, const ConstMatrix& grad, const Matrix& target) {
  Groups groups{.count = plan.count};
  if (plan.reduction != Reduction::kSum) groups = group_by(plan.groups, job, index, plan.count);
  int32_t* const winners = is_extreme(plan.reduction) ? job.at(plan.winners) : nullptr;
  if (winners != nullptr) {
    reduce_segments(plan.segments, job, segments_of(groups, source), plan.reduction,
                    {.winners = matrix_of(winners, plan.channels)});
  }
  with_real_type(plan.real, [&]<class Real>() {
    launch(
        job,
        SpreadGradient<Real>{index, groups, winners, grad, plan.channels, plan.reduction, target},
        blocks_for(index.size * plan.channels));
  });
}

}  // namespace bevops::gpu

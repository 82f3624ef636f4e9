#include "cpu/spread.h"

#include "cpu/clear.h"
#include "cpu/matrix.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/spread.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {
namespace {

// From their groups' gradients to the rows' own shares. The compiler puts these loops in vectors.
template <class Real>
void change_rows(const SpreadPlan& plan, const Job& job, const int64_t* picks, Range rows,
                 Real* tile) {
  const auto run = [&](auto width) HWY_ATTR {
    if (plan.reduction == Reduction::kMean) {
      const int32_t* const sizes = job.at(plan.sizes);
      for (int64_t i = 0; i < rows.size(); ++i) {
        const auto size = static_cast<Real>(sizes[picks[i]]);
        for (int64_t c = 0; c < width; ++c) tile[(i * width) + c] /= size;
      }
    } else {
      for (int64_t i = 0; i < rows.size(); ++i) {
        const auto* const winners = job.at<RowIndex<Real>>(plan.winners) + (picks[i] * width);
        const auto row = static_cast<RowIndex<Real>>(rows.begin + i);
        Real* const values = tile + (i * width);
        for (int64_t c = 0; c < width; ++c) {
          const RowIndex<Real> kept = winners[c] == row ? -1 : 0;
          values[c] = std::bit_cast<Real>(std::bit_cast<RowIndex<Real>>(values[c]) & kept);
        }
      }
    }
  };
  if (plan.channels == 1) return run(std::integral_constant<int64_t, 1>());
  run(plan.channels);
}

template <class Real>
void spread_tile(const SpreadPlan& plan, const Job& job, int64_t worker, Range rows,
                 const IndexVector& index, ConstMatrix grad, Matrix target) {
  const int64_t width = plan.channels;
  int64_t* const picks = job.at(plan.picks, worker);
  int64_t signs = 0;
  with_plain_indices(index, [&](auto plain) HWY_ATTR {
    for (int64_t i = 0, count = rows.size(); i < count; ++i) {
      // Dropped rows read group 0, and keep none of it.
      const int64_t group = plain[rows.begin + i];
      signs |= group;
      picks[i] = std::max<int64_t>(group, 0);
    }
  });
  const bool in_place = target.dtype == plan.real;
  Real* const tile = in_place ? reinterpret_cast<Real*>(target.from(rows.begin).data)
                              : job.at<Real>(plan.rows, worker);
  bevops::load_picked_rows(grad, picks, matrix_of(tile, width), {rows.size(), width});
  if (plan.reduction != Reduction::kSum) change_rows(plan, job, picks, rows, tile);
  for (int64_t i = 0; signs < 0 && i < rows.size(); ++i) {
    if (index[rows.begin + i] < 0) std::fill_n(tile + (i * width), width, Real{0});
  }
  if (!in_place)
    bevops::copy_matrix(matrix_of(tile, width), target.from(rows.begin), {rows.size(), width});
}

void spread(const SpreadPlan& plan, const Job& job, const IndexVector& index, ConstMatrix grad,
            Matrix target) {
  with_real_type(plan.real, [&]<class Real>() {
    job.for_each_task(plan.split, [&](int64_t worker, int64_t task) {
      spread_tile<Real>(plan, job, worker, piece(task, plan.tile_rows, index.size), index, grad,
                        target);
    });
  });
}

}  // namespace
}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bevops {

HWY_EXPORT(spread);

SpreadPlan::SpreadPlan(Plan& plan, Extent source, int64_t groups, DType real, Reduction reduction,
                       const Platform& platform)
    : real(real), reduction(reduction), channels(source.columns), groups(groups) {
  // A tile and its indices stay in a level 1 cache.
  constexpr int64_t kTileBytes = 16 << 10;
  constexpr double kCyclesPerRow = 3;
  if (is_extreme(reduction)) {
    extremes = {plan, source, groups, real, /*finds_winners=*/true, platform};
    winners = reserve(plan, real, checked_product(groups, channels));
  }
  if (reduction == Reduction::kMean) sizes = reserve<int32_t>(plan, groups);
  tile_rows = std::max<int64_t>(kTileBytes / size_of(real) / (channels + 2), 1);
  split = split_tasks(
      ceil_div(source.rows, tile_rows),
      approximate_product(source.rows, kCyclesPerRow + approximate_product(channels, 0.25)),
      platform);
  rows = reserve(plan, real, tile_rows * channels, split.workers);
  picks = reserve<int64_t>(plan, tile_rows, split.workers);
  plan.variant = "rows";
  plan.split = split;
}

void spread_gradient(const SpreadPlan& plan, const Job& job, const IndexVector& index,
                     ConstMatrix source, ConstMatrix grad, Matrix target) {
  if (plan.groups == 0)
    return clear_in_parallel(job, target.data, index.size * plan.channels * size_of(target.dtype));
  if (is_extreme(plan.reduction)) {
    const DType lanes = plan.real == DType::kFloat32 ? DType::kInt32 : DType::kInt64;
    RowGroups(plan.extremes, job, index)
        .reduce(plan.reduction, source,
                {.winners = {job.bytes_at(plan.winners), lanes, plan.channels, 1}});
  } else if (plan.reduction == Reduction::kMean) {
    int32_t* const sizes = job.at(plan.sizes);
    std::fill_n(sizes, plan.groups, 0);
    for_each_index({0, index.size}, [=](int64_t row) {
      if (index[row] >= 0) ++sizes[index[row]];
    });
  }
  HWY_DYNAMIC_DISPATCH(spread)(plan, job, index, grad, target);
}

}  // namespace bevops
#endif

// voxel_reduce and its backward on the CPU. Lanes run across channels, and each result has one
// owner that takes its points in index order.
#include <limits>
#include <optional>

#include "core/dispatch.h"
#include "core/interruption.h"
#include "core/memory.h"
#include "cpu/double_totals.h"
#include "cpu/lanes.h"
#include "cpu/matrix.h"
#include "cpu/vector_backend.h"
#include "ops/points/points.h"
#include "ops/voxel_reduce/cpu_plan.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/voxel_reduce/cpu.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {
namespace {

using namespace reduction;

#include "core/maximum.inc"

// One block of channels of one tile.
template <class D>
class ReduceTile {
  using Real = hn::TFromD<D>;
  using V = hn::Vec<D>;

 public:
  ReduceTile(const ReducePlan& plan, const Job& job, const Groups& groups, int64_t worker,
             int64_t block)
      : job_(job),
        groups_(groups),
        reduction_(reduction_of(job.call)),
        channels_(piece(block, plan.block_channels, plan.channels)),
        pitch_(plan.block_channels),
        tile_rows_(plan.tile_rows),
        rows_(job.at<Real>(plan.rows, worker)),
        totals_(job.at<Real>(plan.totals, worker)),
        picks_(job.at<int64_t>(plan.picks, worker)),
        winners_(job.at<Real>(plan.winners, block)) {}

  void reduce(Range voxels) const {
    int64_t done = voxels.begin;
    if (reduction_ != Reduction::kMax && places_of(voxels).size() > kLongestPartialSum) {
      std::optional<DoubleTotals> wide;
      for (int64_t voxel = voxels.begin; voxel < voxels.end; ++voxel) {
        if (groups_.size(voxel) <= kLongestPartialSum) continue;
        if (done < voxel) reduce_plainly({done, voxel});
        if (!wide) wide.emplace(pitch_);
        reduce_crowded(voxel, *wide);
        done = voxel + 1;
      }
    }
    if (done < voxels.end) reduce_plainly({done, voxels.end});
  }

  HWY_FLATTEN void find_winners(Range voxels) const {
    for (int64_t voxel = voxels.begin; voxel < voxels.end; ++voxel) {
      if (groups_.size(voxel) == 0) continue;
      const V first = splat<V>(index_as<Real>(groups_.points[groups_.starts[voxel]]));
      for (int64_t i = 0; i < pitch_; i += kLanes<D>)
        hn::Store(first, D(), winners_ + (voxel * pitch_) + i);
    }
    Real* const winners = winners_ + (voxels.begin * pitch_);
    fold(kSavedFeatures, voxels, places_of(voxels), kLowest,
         [winners](V value, V total, int64_t point, int64_t at) HWY_ATTR {
           const auto wins = displaces(value, total);
           const V index = splat<V>(index_as<Real>(point));
           hn::Store(hn::IfThenElse(wins, index, hn::Load(D(), winners + at)), D(), winners + at);
           return hn::IfThenElse(wins, value, total);
         });
  }

  // Dropped points read voxel 0, and keep none of it.
  HWY_FLATTEN void spread_gradient(Range points) const {
    const hn::RebindToSigned<D> di;
    using Indices = hn::Vec<decltype(di)>;
    const IndexVector inverse = groups_.inverse;
    for (int64_t i = 0; i < points.size(); ++i)
      picks_[i] = std::max<int64_t>(inverse[points.begin + i], 0);
    load(kGrad, picks_, points.size());
    for (int64_t i = 0; i < points.size(); ++i) {
      if (reduction_ == Reduction::kMax) {
        const Real* const winners = winners_ + (picks_[i] * pitch_);
        const auto point = splat<Indices>(points.begin + i);
        change_row(rows_, i, [&](V grad, int64_t channel) HWY_ATTR {
          const auto won = hn::BitCast(di, hn::Load(D(), winners + channel)) == point;
          return hn::IfThenElseZero(hn::RebindMask(D(), won), grad);
        });
      } else if (reduction_ == Reduction::kMean) {
        const V size = splat<V>(groups_.size(picks_[i]));
        change_row(rows_, i, [&](V grad, int64_t) HWY_ATTR { return grad / size; });
      }
      const auto dropped = splat<Indices>(inverse[points.begin + i]) < hn::Zero(di);
      change_row(rows_, i, [&](V grad, int64_t) HWY_ATTR {
        return hn::IfThenZeroElse(hn::RebindMask(D(), dropped), grad);
      });
    }
    write(rows_, points);
  }

 private:
  static constexpr Real kLowest = -std::numeric_limits<Real>::infinity();
  // Features may be map coordinates, whose mean should be good to a few of their last bits.
  static constexpr int64_t kLongestPartialSum = 128;

  // In groups_.points.
  Range places_of(Range voxels) const {
    return {groups_.starts[voxels.begin], groups_.starts[voxels.end]};
  }

  HWY_NOINLINE HWY_FLATTEN void add_up(Range voxels, Range places) const {
    fold(kFeatures, voxels, places, 0,
         [](V value, V total, int64_t, int64_t) HWY_ATTR { return total + value; });
  }

  HWY_NOINLINE HWY_FLATTEN void reduce_plainly(Range voxels) const {
    if (reduction_ == Reduction::kMax) {
      fold(kFeatures, voxels, places_of(voxels), kLowest,
           [](V value, V total, int64_t, int64_t)
               HWY_ATTR { return hn::IfThenElse(displaces(value, total), value, total); });
    } else {
      add_up(voxels, places_of(voxels));
    }
    for (int64_t i = 0; reduction_ == Reduction::kMean && i < voxels.size(); ++i) {
      const V size = splat<V>(groups_.size(voxels.begin + i));
      change_row(totals_, i, [&](V total, int64_t) HWY_ATTR { return total / size; });
    }
    write(totals_, voxels);
  }

  void reduce_crowded(int64_t voxel, DoubleTotals& wide) const {
    const Range alone{voxel, voxel + 1};
    const Range places = places_of(alone);
    for (int64_t first = places.begin; first < places.end; first += kLongestPartialSum) {
      checkpoint_before(places.size());
      add_up(alone, {first, std::min(first + kLongestPartialSum, places.end)});
      wide.carry(totals_);
    }
    if (reduction_ == Reduction::kMean) wide.divide(static_cast<double>(places.size()));
    wide.finish(totals_);
    write(totals_, alone);
  }

  // With change(value, channel).
  template <class Change>
  HWY_INLINE void change_row(Real* tile, int64_t row, Change change) const {
    const int64_t pitch = pitch_;
    for (int64_t i = 0; i < pitch; i += kLanes<D>) {
      Real* const at = tile + (row * pitch) + i;
      hn::Store(change(hn::Load(D(), at), i), D(), at);
    }
  }

  // The points at `places` go into totals_, with combine(value, total, point, place of the total).
  template <class Combine>
  HWY_INLINE void fold(int input, Range voxels, Range places, Real initial, Combine combine) const {
    const ReduceTile self = *this;  // which no store can alias
    const IndexVector inverse = groups_.inverse;
    std::fill_n(totals_, voxels.size() * pitch_, initial);
    const ConstMatrix source = rows_of(job_.input(input)).from(0, channels_.begin);
    const int64_t row_bytes =
        source.column_stride == 1 ? channels_.size() * size_of(source.dtype) : 1;
    const int64_t last = groups_.starts[groups_.voxels] - 1;
    for (int64_t first = places.begin; first < places.end; first += tile_rows_) {
      checkpoint_before(places.end - first);
      const int64_t* const points = groups_.points + first;
      const int64_t count = std::min(tile_rows_, places.end - first);
      load(input, points, count);
      for (int64_t i = 0; i < count; ++i) {
        // Points come in no order, so the next tile's are fetched while this one is at hand.
        const int64_t ahead = points[std::min(i + self.tile_rows_, last - first)];
        prefetch(source.from(ahead).data, row_bytes);
        const int64_t point = points[i];
        const int64_t row = inverse[point] - voxels.begin;
        self.change_row(self.totals_, row, [&](V total, int64_t channel) HWY_ATTR {
          return combine(hn::Load(D(), self.rows_ + (i * self.pitch_) + channel), total, point,
                         (row * self.pitch_) + channel);
        });
      }
    }
  }

  void load(int input, const int64_t* picks, int64_t count) const {
    bevops::load_picked_rows(rows_of(job_.input(input)).from(0, channels_.begin), picks,
                             matrix_of(rows_, pitch_), {count, channels_.size()});
  }

  void write(const Real* tile, Range rows) const {
    const Array& output = job_.outputs[0];
    bevops::copy_matrix(
        matrix_of(tile, pitch_),
        matrix_of(output, output.spec.shape[1], 1).from(rows.begin, channels_.begin),
        {rows.size(), channels_.size()});
  }

  const Job& job_;
  const Groups& groups_;
  Reduction reduction_;
  Range channels_;
  int64_t pitch_;
  int64_t tile_rows_;
  Real* rows_;
  Real* totals_;
  int64_t* picks_;
  Real* winners_;  // the bits of indices
};

template <class D>
void run_tiles(const ReducePlan& plan, const Job& job, const Groups& groups) {
  using Tile = ReduceTile<D>;
  const auto for_each_tile = [&](int64_t rows, void (Tile::*step)(Range) const) {
    const int64_t tasks = ceil_div(rows, plan.tile_rows);
    job.for_each_task(split_between(plan.split.workers, tasks), [&](int64_t worker, int64_t task) {
      for (int64_t block = 0; block * plan.block_channels < plan.channels; ++block)
        (Tile(plan, job, groups, worker, block).*step)(piece(task, plan.tile_rows, rows));
    });
  };
  if (!is_backward(job.call)) return for_each_tile(groups.voxels, &Tile::reduce);
  if (groups.voxels == 0)
    return bevops::clear_matrix(matrix_of(job.outputs[0], plan.channels, 1),
                                {groups.inverse.size, plan.channels});
  if (reduction_of(job.call) == Reduction::kMax) for_each_tile(groups.voxels, &Tile::find_winners);
  for_each_tile(groups.inverse.size, &Tile::spread_gradient);
}

void run(const ReducePlan& plan, Job& job) {
  const Groups groups = is_backward(job.call) ? group_by_inverse(plan.groups, job)
                                              : group_by_coords(plan.groups, job);
  with_real_type(plan.real, [&]<class Real>() {
    if (plan.block_channels % kMaxLanes == 0)
      return run_tiles<hn::ScalableTag<Real>>(plan, job, groups);
    run_tiles<hn::CappedTag<Real, 4>>(plan, job, groups);
  });
}

}  // namespace
}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bevops {

BEVOPS_VECTOR_BACKEND(reduction::cpu, reduction::ReducePlan, plan_on_cpu, run)

}  // namespace bevops
#endif

// Lanes run across channels, and each result has one owner that takes its rows in index order.
#include "cpu/segments.h"

#include <limits>
#include <optional>

#include "core/runtime/interruption.h"
#include "core/runtime/memory.h"
#include "core/views/dispatch.h"
#include "cpu/double_totals.h"
#include "cpu/lanes.h"
#include "cpu/matrix.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/segments.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {
namespace {

#include "core/maximum.inc"

struct Operands {
  const Segments& segments;
  ConstMatrix source;
  ConstMatrix grad;
  Matrix target;
};

// One block of channels of one tile.
template <class D>
class ReduceTile {
  using Real = hn::TFromD<D>;
  using V = hn::Vec<D>;

 public:
  ReduceTile(const SegmentPlan& plan, const Job& job, const Operands& operands, int64_t worker,
             int64_t block)
      : segments_(operands.segments),
        source_(operands.source),
        grad_(operands.grad),
        target_(operands.target),
        reduction_(plan.reduction),
        channels_(piece(block, plan.block_channels, plan.channels)),
        pitch_(plan.block_channels),
        tile_rows_(plan.tile_rows),
        rows_(job.at<Real>(plan.rows, worker)),
        totals_(job.at<Real>(plan.totals, worker)),
        picks_(job.at<int64_t>(plan.picks, worker)),
        winners_(job.at<Real>(plan.winners, block)) {}

  void reduce(Range segments) const {
    int64_t done = segments.begin;
    if (reduction_ != Reduction::kMax && places_of(segments).size() > kLongestPartialSum) {
      std::optional<DoubleTotals> wide;
      for (int64_t segment = segments.begin; segment < segments.end; ++segment) {
        if (segments_.size(segment) <= kLongestPartialSum) continue;
        if (done < segment) reduce_plainly({done, segment});
        if (!wide) wide.emplace(pitch_);
        reduce_crowded(segment, *wide);
        done = segment + 1;
      }
    }
    if (done < segments.end) reduce_plainly({done, segments.end});
  }

  HWY_FLATTEN void find_winners(Range segments) const {
    for (int64_t segment = segments.begin; segment < segments.end; ++segment) {
      if (segments_.size(segment) == 0) continue;
      const V first = splat<V>(index_as<Real>(segments_.rows[segments_.starts[segment]]));
      for (int64_t i = 0; i < pitch_; i += kLanes<D>)
        hn::Store(first, D(), winners_ + (segment * pitch_) + i);
    }
    Real* const winners = winners_ + (segments.begin * pitch_);
    fold(segments, places_of(segments), kLowest,
         [winners](V value, V total, int64_t row, int64_t at) HWY_ATTR {
           const auto wins = displaces(value, total);
           const V index = splat<V>(index_as<Real>(row));
           hn::Store(hn::IfThenElse(wins, index, hn::Load(D(), winners + at)), D(), winners + at);
           return hn::IfThenElse(wins, value, total);
         });
  }

  // Dropped rows read segment 0, and keep none of it.
  HWY_FLATTEN void spread_gradient(Range rows) const {
    const hn::RebindToSigned<D> di;
    using Indices = hn::Vec<decltype(di)>;
    const IndexVector of_row = segments_.of_row;
    for (int64_t i = 0; i < rows.size(); ++i)
      picks_[i] = std::max<int64_t>(of_row[rows.begin + i], 0);
    load(grad_, picks_, rows.size());
    for (int64_t i = 0; i < rows.size(); ++i) {
      if (reduction_ == Reduction::kMax) {
        const Real* const winners = winners_ + (picks_[i] * pitch_);
        const auto row = splat<Indices>(rows.begin + i);
        change_row(rows_, i, [&](V grad, int64_t channel) HWY_ATTR {
          const auto won = hn::BitCast(di, hn::Load(D(), winners + channel)) == row;
          return hn::IfThenElseZero(hn::RebindMask(D(), won), grad);
        });
      } else if (reduction_ == Reduction::kMean) {
        const V size = splat<V>(segments_.size(picks_[i]));
        change_row(rows_, i, [&](V grad, int64_t) HWY_ATTR { return grad / size; });
      }
      const auto dropped = splat<Indices>(of_row[rows.begin + i]) < hn::Zero(di);
      change_row(rows_, i, [&](V grad, int64_t) HWY_ATTR {
        return hn::IfThenZeroElse(hn::RebindMask(D(), dropped), grad);
      });
    }
    write(rows_, rows);
  }

 private:
  static constexpr Real kLowest = -std::numeric_limits<Real>::infinity();
  // Features may be map coordinates, whose mean should be good to a few of their last bits.
  static constexpr int64_t kLongestPartialSum = 128;

  // In segments_.rows.
  Range places_of(Range segments) const {
    return {segments_.starts[segments.begin], segments_.starts[segments.end]};
  }

  HWY_NOINLINE HWY_FLATTEN void add_up(Range segments, Range places) const {
    fold(segments, places, 0,
         [](V value, V total, int64_t, int64_t) HWY_ATTR { return total + value; });
  }

  HWY_NOINLINE HWY_FLATTEN void reduce_plainly(Range segments) const {
    if (reduction_ == Reduction::kMax) {
      fold(segments, places_of(segments), kLowest, [](V value, V total, int64_t, int64_t) HWY_ATTR {
        return hn::IfThenElse(displaces(value, total), value, total);
      });
    } else {
      add_up(segments, places_of(segments));
    }
    for (int64_t i = 0; reduction_ == Reduction::kMean && i < segments.size(); ++i) {
      const V size = splat<V>(segments_.size(segments.begin + i));
      change_row(totals_, i, [&](V total, int64_t) HWY_ATTR { return total / size; });
    }
    write(totals_, segments);
  }

  void reduce_crowded(int64_t segment, DoubleTotals& wide) const {
    const Range alone{segment, segment + 1};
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

  // The rows at `places` go into totals_, with combine(value, total, row, place of the total).
  template <class Combine>
  HWY_INLINE void fold(Range segments, Range places, Real initial, Combine combine) const {
    const ReduceTile self = *this;  // which no store can alias
    const IndexVector of_row = segments_.of_row;
    std::fill_n(totals_, segments.size() * pitch_, initial);
    const ConstMatrix source = source_.from(0, channels_.begin);
    const int64_t row_bytes =
        source.column_stride == 1 ? channels_.size() * size_of(source.dtype) : 1;
    const int64_t last = segments_.starts[segments_.count] - 1;
    for (int64_t first = places.begin; first < places.end; first += tile_rows_) {
      checkpoint_before(places.end - first);
      const int64_t* const rows = segments_.rows + first;
      const int64_t count = std::min(tile_rows_, places.end - first);
      load(source_, rows, count);
      for (int64_t i = 0; i < count; ++i) {
        // Rows come in no order, so the next tile's are fetched while this one is at hand.
        const int64_t ahead = rows[std::min(i + self.tile_rows_, last - first)];
        prefetch(source.from(ahead).data, row_bytes);
        const int64_t row = rows[i];
        const int64_t at = of_row[row] - segments.begin;
        self.change_row(self.totals_, at, [&](V total, int64_t channel) HWY_ATTR {
          return combine(hn::Load(D(), self.rows_ + (i * self.pitch_) + channel), total, row,
                         (at * self.pitch_) + channel);
        });
      }
    }
  }

  void load(ConstMatrix matrix, const int64_t* picks, int64_t count) const {
    bevops::load_picked_rows(matrix.from(0, channels_.begin), picks, matrix_of(rows_, pitch_),
                             {count, channels_.size()});
  }

  void write(const Real* tile, Range rows) const {
    bevops::copy_matrix(matrix_of(tile, pitch_), target_.from(rows.begin, channels_.begin),
                        {rows.size(), channels_.size()});
  }

  const Segments& segments_;
  ConstMatrix source_;
  ConstMatrix grad_;
  Matrix target_;
  Reduction reduction_;
  Range channels_;
  int64_t pitch_;
  int64_t tile_rows_;
  Real* rows_;
  Real* totals_;
  int64_t* picks_;
  Real* winners_;  // the bits of indices
};

// Takes `step` for each tile of `count` segments or rows.
template <class Step>
void for_each_tile(const SegmentPlan& plan, const Job& job, const Operands& operands, int64_t count,
                   Step step) {
  const auto run = [&]<class D>() {
    job.for_each_task(split_between(plan.split.workers, ceil_div(count, plan.tile_rows)),
                      [&](int64_t worker, int64_t task) {
                        for (int64_t block = 0; block * plan.block_channels < plan.channels;
                             ++block)
                          step(ReduceTile<D>(plan, job, operands, worker, block),
                               piece(task, plan.tile_rows, count));
                      });
  };
  with_real_type(plan.real, [&]<class Real>() {
    if (plan.block_channels % kMaxLanes == 0)
      return run.template operator()<hn::ScalableTag<Real>>();
    run.template operator()<hn::CappedTag<Real, 4>>();
  });
}

void reduce(const SegmentPlan& plan, const Job& job, const Segments& segments, ConstMatrix source,
            Matrix target) {
  for_each_tile(plan, job, {segments, source, {}, target}, segments.count,
                [](const auto& tile, Range range) HWY_ATTR { tile.reduce(range); });
}

void spread(const SegmentPlan& plan, const Job& job, const Segments& segments, ConstMatrix source,
            ConstMatrix grad, Matrix target) {
  const Operands operands{segments, source, grad, target};
  if (plan.reduction == Reduction::kMax) {
    for_each_tile(plan, job, operands, segments.count,
                  [](const auto& tile, Range range) HWY_ATTR { tile.find_winners(range); });
  }
  for_each_tile(plan, job, operands, segments.of_row.size,
                [](const auto& tile, Range range) HWY_ATTR { tile.spread_gradient(range); });
}

}  // namespace
}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bevops {

HWY_EXPORT(reduce);
HWY_EXPORT(spread);

void reduce_segments(const SegmentPlan& plan, const Job& job, const Segments& segments,
                     ConstMatrix source, Matrix target) {
  HWY_DYNAMIC_DISPATCH(reduce)(plan, job, segments, source, target);
}

void spread_gradient(const SegmentPlan& plan, const Job& job, const Segments& segments,
                     ConstMatrix source, ConstMatrix grad, Matrix target) {
  if (segments.count == 0) return clear_matrix(target, {segments.of_row.size, plan.channels});
  HWY_DYNAMIC_DISPATCH(spread)(plan, job, segments, source, grad, target);
}

}  // namespace bevops
#endif

// Lanes run across channels. Each result has one owner, which takes its rows in index order and
// keeps their totals in registers.
#include "cpu/segments.h"

#include <array>
#include <numeric>

#include "core/end_of_run.h"
#include "core/runtime/interruption.h"
#include "core/runtime/memory.h"
#include "cpu/matrix.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/segments.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "cpu/folds-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {
namespace {

constexpr int64_t kBatchRows = SegmentPlan::kBatchRows;
// Rows come in no order, so each is asked for this many rows before its turn.
constexpr int64_t kRowsAhead = 12;

constexpr auto kInOrder = [] {
  std::array<int64_t, kBatchRows> places{};
  std::iota(places.begin(), places.end(), 0);
  return places;
}();

struct Request {
  const SegmentPlan& plan;
  const Job& job;
  Segments segments;
  Reduction reduction;
  ConstMatrix source;
  Reduced reduced;
};

// Segments that have at most kBatchRows rows between them. Places count from the first.
template <class Total>
struct Batch {
  const int64_t* starts;
  int64_t segments;
  const Total* data;
  int64_t pitch;
  const int64_t* order;  // the row of `data` at each place
  int64_t last_known;    // of `order`
  const int64_t* names;  // what a winner is called, less `first_name`
  int64_t first_name;
  Total* totals;
  int64_t totals_pitch;
  RowIndex<Total>* winners;  // `width` apart
  int64_t width;
  Reduction reduction;
};

template <class S, Fold kFold, class Total>
HWY_INLINE void fold_strip(const Batch<Total>& batch, const S& strip, int64_t segment) {
  const typename S::D d;
  const hn::RebindToSigned<typename S::D> di;
  const auto reversal = reversal_for(d, batch.reduction);
  const auto row_at = [&](int64_t place) HWY_ATTR {
    const int64_t ahead = batch.order[std::min(place + kRowsAhead, batch.last_known)];
    prefetch(batch.data + (ahead * batch.pitch) + strip.at[0], S::kChannels * sizeof(Total));
    return batch.data + (batch.order[place] * batch.pitch);
  };
  const auto name_at = [&](int64_t place) HWY_ATTR {
    return splat<hn::Vec<decltype(di)>>(batch.first_name + batch.names[place]);
  };
  int64_t place = batch.starts[segment] - batch.starts[0];
  const int64_t end = batch.starts[segment + 1] - batch.starts[0];

  hn::Vec<typename S::D> totals[S::kVectors];
  hn::Vec<decltype(di)> winners[S::kVectors];
  std::fill_n(totals, S::kVectors, reversal);
  std::fill_n(winners, S::kVectors, hn::Set(di, -1));
  if (place < end) {
    const Total* const row = row_at(place);
    BEVOPS_UNROLL
    for (int v = 0; v < S::kVectors; ++v) {
      totals[v] = hn::Xor(hn::LoadU(d, row + strip.at[v]), reversal);
      winners[v] = name_at(place);
    }
  }
  for (++place; place < end; ++place) {
    const Total* const row = row_at(place);
    BEVOPS_UNROLL
    for (int v = 0; v < S::kVectors; ++v) {
      auto value = hn::LoadU(d, row + strip.at[v]);
      if constexpr (kFold == Fold::kSum) {
        totals[v] = totals[v] + value;
      } else {
        value = hn::Xor(value, reversal);
        const auto wins = exceeds(value, totals[v]);
        totals[v] = hn::IfThenElse(wins, value, totals[v]);
        winners[v] = hn::IfThenElse(hn::RebindMask(di, wins), name_at(place), winners[v]);
      }
    }
  }
  BEVOPS_UNROLL
  for (int v = 0; v < S::kVectors; ++v) {
    hn::StoreU(hn::Xor(totals[v], reversal), d,
               batch.totals + (segment * batch.totals_pitch) + strip.at[v]);
    if constexpr (kFold == Fold::kWinners)
      hn::StoreU(winners[v], di, batch.winners + (segment * batch.width) + strip.at[v]);
  }
}

// The argument is a copy, so that the compiler knows that no store changes it.
template <class S, Fold kFold, class Total>
HWY_NOINLINE HWY_FLATTEN void fold_batch(const Batch<Total> batch) {
  if (batch.width <= S::kChannels) {
    const S strip(0, batch.width);
    for (int64_t segment = 0; segment < batch.segments; ++segment)
      fold_strip<S, kFold>(batch, strip, segment);
    return;
  }
  for (int64_t segment = 0; segment < batch.segments; ++segment) {
    for (int64_t first = 0; first < batch.width; first += S::kChannels)
      fold_strip<S, kFold>(batch, S(first, batch.width), segment);
  }
}

// One worker, on one block of channels.
template <class Total>
class Reducer {
  // What a long segment's batches are joined in.
  using Wide = std::conditional_t<std::is_integral_v<Total>, int64_t, double>;

 public:
  Reducer(const Request& request, int64_t worker, Range channels)
      : plan_(request.plan),
        segments_(request.segments),
        reduction_(request.reduction),
        source_(request.source.from(0, channels.begin)),
        reduced_(request.reduced.from(0, channels.begin)),
        width_(channels.size()),
        rows_(request.job.at<Total>(plan_.rows, worker)),
        totals_(request.job.at<Total>(plan_.totals, worker)),
        winners_(request.job.at<RowIndex<Total>>(plan_.winners, worker)),
        carried_(request.job.at(plan_.carried, worker)),
        spans_(request.job.at(plan_.spans)),
        first_channel_(channels.begin) {
    with_strip<Total, false>(width_, fold_for(reduction_, reduced_),
                             [this]<class S, Fold kFold>()
                                 HWY_ATTR { fold_ = &fold_batch<S, kFold, Total>; });
  }

  void reduce_span(int64_t span) const {
    carry_places({span * plan_.span, (span + 1) * plan_.span}, span_totals(span), false);
  }

  void reduce(Range segments, bool spans_ready) const {
    const int64_t* const starts = segments_.starts;
    for (int64_t first = segments.begin, end = 0; first < segments.end; first = end) {
      const int64_t limit = starts[first] + kBatchRows;
      const int64_t most = std::min(first + kBatchRows, segments.end);
      for (end = first; end < most && starts[end + 1] <= limit;) ++end;
      if (end > first) {
        reduce_short({first, end});
      } else {
        reduce_long(end++, spans_ready);
      }
    }
  }

 private:
  // Totals, and then their winners.
  int64_t* span_totals(int64_t span) const {
    return spans_ + (2 * ((span * plan_.channels) + first_channel_));
  }

  void fold(const int64_t* starts, int64_t segments, Matrix totals) const {
    const int64_t first = starts[0];
    const int64_t count = starts[segments] - first;
    const bool listed = segments_.rows != nullptr;
    const int64_t* const rows = listed ? segments_.rows + first : kInOrder.data();
    const int64_t last = listed ? segments_.starts[segments_.count] - first - 1 : count - 1;
    const ConstMatrix source = listed || count == 0 ? source_ : source_.from(first);
    Batch<Total> batch{starts,
                       segments,
                       reinterpret_cast<const Total*>(source.data),
                       source.row_stride,
                       rows,
                       last,
                       rows,
                       listed ? 0 : first,
                       reinterpret_cast<Total*>(totals.data),
                       totals.row_stride,
                       winners_,
                       width_,
                       reduction_};
    if (count > 0 &&
        (source.dtype != dtype_of<Total>() || (source.column_stride != 1 && width_ > 1))) {
      const int64_t bytes = source.column_stride == 1 ? width_ * size_of(source.dtype) : 1;
      for (int64_t i = count; i <= std::min(2 * count, last); ++i)
        prefetch<CacheLevel::kSecond>(source.from(rows[i]).data, bytes);
      bevops::load_picked_rows(source, rows, matrix_of(rows_, width_), {count, width_});
      batch.data = rows_;
      batch.pitch = width_;
      batch.order = kInOrder.data();
      batch.last_known = 0;
    }
    fold_(batch);
  }

  void reduce_short(Range segments) const {
    const Reduced to = reduced_.from(segments.begin);
    if (to.winners.data == nullptr &&
        segments_.starts[segments.begin] == segments_.starts[segments.end])
      return clear_matrix(to.values, {segments.size(), width_});
    const bool in_place = to.values.data != nullptr && to.values.dtype == dtype_of<Total>();
    const Matrix totals = in_place ? to.values : matrix_of(totals_, width_);
    fold(segments_.starts + segments.begin, segments.size(), totals);
    for (int64_t i = 0; reduction_ == Reduction::kMean && i < segments.size(); ++i) {
      if (segments_.size(segments.begin + i) <= 1) continue;
      divide_into_mean(reinterpret_cast<Total*>(totals.data) + (i * totals.row_stride), width_,
                       segments_.size(segments.begin + i));
    }
    if (!in_place) write(totals, to.values, segments.size());
    write(matrix_of(winners_, width_), to.winners, segments.size());
  }

  void reduce_long(int64_t segment, bool spans_ready) const {
    carry_places({segments_.starts[segment], segments_.starts[segment + 1]}, carried_, spans_ready);
    auto* const totals = reinterpret_cast<Wide*>(carried_);
    if (reduction_ == Reduction::kMean) divide_into_mean(totals, width_, segments_.size(segment));
    const Reduced to = reduced_.from(segment);
    write(matrix_of(totals, width_), to.values, 1);
    write(matrix_of(carried_ + width_, width_), to.winners, 1);
  }

  void carry_places(Range places, int64_t* carried, bool spans_ready) const {
    for (int64_t place = places.begin, end = 0; place < places.end; place = end) {
      checkpoint_before(places.size());
      const bool is_first = place == places.begin;
      if (spans_ready && place % plan_.span == 0 && place + plan_.span <= places.end) {
        const int64_t* const span = span_totals(place / plan_.span);
        join(reinterpret_cast<const Wide*>(span), span + width_, is_first, carried);
        end = place + plan_.span;
      } else {
        end = std::min(((place / kBatchRows) + 1) * kBatchRows, places.end);
        const std::array starts{place, end};
        fold(starts.data(), 1, matrix_of(totals_, width_));
        join(totals_, winners_, is_first, carried);
      }
    }
  }

  template <class Value, class Name>
  void join(const Value* values, const Name* names, bool is_first, int64_t* carried) const {
    auto* const totals = reinterpret_cast<Wide*>(carried);
    const int64_t width = width_;
    if (!is_first && !is_extreme(reduction_)) {
      for (int64_t i = 0; i < width; ++i) totals[i] = sum_of<Wide>(totals[i], values[i]);
      return;
    }
    const bool named = reduced_.winners.data != nullptr;
    for (int64_t i = 0; i < width; ++i) {
      if (!is_first && !beats<Wide>(values[i], totals[i], reduction_ == Reduction::kMin)) continue;
      totals[i] = values[i];
      if (named) carried[width + i] = names[i];
    }
  }

  void write(ConstMatrix from, Matrix to, int64_t rows) const {
    if (to.data != nullptr) bevops::copy_matrix(from, to, {rows, width_});
  }

  const SegmentPlan& plan_;
  Segments segments_;
  Reduction reduction_;
  ConstMatrix source_;
  Reduced reduced_;
  int64_t width_;
  Total* rows_;
  Total* totals_;
  RowIndex<Total>* winners_;
  int64_t* carried_;
  int64_t* spans_;
  int64_t first_channel_;
  void (*fold_)(Batch<Total>) = nullptr;
};

template <class Step>
void for_each_block(const Request& request, int64_t worker, Step step) {
  const SegmentPlan& plan = request.plan;
  with_total_type(plan.total, [&]<class Total>() {
    for (int64_t block = 0; block * plan.block_channels < plan.channels; ++block)
      step(Reducer<Total>(request, worker, piece(block, plan.block_channels, plan.channels)));
  });
}

void reduce_crowded_spans(const Request& request) {
  const SegmentPlan& plan = request.plan;
  const Segments& segments = request.segments;
  const auto is_crowded = [&](int64_t span) {
    const int64_t next = end_of_run({0, segments.count + 1}, [&](int64_t segment) {
      return segments.starts[segment] <= span * plan.span;
    });
    return next > 0 && next <= segments.count && segments.starts[next] >= (span + 1) * plan.span;
  };
  const int64_t spans = segments.starts[segments.count] / plan.span;
  int64_t first = 0;
  while (first < spans && !is_crowded(first)) ++first;
  request.job.for_each_task(
      split_between(plan.workers, spans - first), [&](int64_t worker, int64_t task) {
        if (!is_crowded(first + task)) return;
        for_each_block(request, worker,
                       [&](const auto& reducer) HWY_ATTR { reducer.reduce_span(first + task); });
      });
}

void reduce_all(const SegmentPlan& plan, const Job& job, const Segments& segments,
                Reduction reduction, ConstMatrix source, const Reduced& reduced) {
  const Request request{plan, job, segments, reduction, source, reduced};
  reduce_crowded_spans(request);
  const auto work_before = [&](int64_t segment) {
    return segments.starts[segment] - segments.starts[0] + segment;
  };
  const auto first_of = [&](int64_t task) {
    return end_of_run({0, segments.count},
                      [&](int64_t segment) { return work_before(segment) < task * plan.span; });
  };
  job.for_each_task(plan.split_of(work_before(segments.count)), [&](int64_t worker, int64_t task) {
    const Range own{first_of(task), first_of(task + 1)};
    for_each_block(request, worker,
                   [&](const auto& reducer) HWY_ATTR { reducer.reduce(own, true); });
  });
}

void reduce_in(int64_t worker, const SegmentPlan& plan, const Job& job, const Segments& segments,
               Reduction reduction, ConstMatrix source, const Reduced& reduced) {
  for_each_block({plan, job, segments, reduction, source, reduced}, worker,
                 [&](const auto& reducer) HWY_ATTR { reducer.reduce({0, segments.count}, false); });
}

}  // namespace
}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bevops {

HWY_EXPORT(reduce_all);
HWY_EXPORT(reduce_in);

void reduce_segments(const SegmentPlan& plan, const Job& job, const Segments& segments,
                     Reduction reduction, ConstMatrix source, const Reduced& reduced) {
  if (segments.count > 0)
    HWY_DYNAMIC_DISPATCH(reduce_all)(plan, job, segments, reduction, source, reduced);
}

void reduce_segments_in(int64_t worker, const SegmentPlan& plan, const Job& job,
                        const Segments& segments, Reduction reduction, ConstMatrix source,
                        const Reduced& reduced) {
  HWY_DYNAMIC_DISPATCH(reduce_in)(worker, plan, job, segments, reduction, source, reduced);
}

}  // namespace bevops
#endif

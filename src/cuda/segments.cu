#include "cuda/segments.h"

#include "core/views/dispatch.h"
#include "cuda/channels.cuh"
#include "cuda/image_finder.cuh"
#include "cuda/launch.cuh"

namespace bevops::gpu {
namespace {

// A span of level 0 is 32 places, and each higher one is 64 spans. Level -1 is the places.
BEVOPS_HOST_DEVICE constexpr int span_shift(int level) { return level < 0 ? 0 : 5 + (6 * level); }
// A further level costs a launch, so a thread may be left this many spans.
constexpr int64_t kMostTopSpans = 512;

// What a thread reads: a few channels of the rows of one image.
template <class Channels>
struct RowReader {
  using Real = typename Channels::Real;
  // Loads in flight, in 32 registers or fewer.
  static constexpr int kAtOnce = sizeof(typename Channels::Values) > kPackBytes ? 4 : 8;
  using Rows = Pack<RowIndex<Real>, kAtOnce>;

  RowReader(Channels channels, const Segments& segments)
      : channels(channels),
        rows(segments.rows),
        wide_rows(segments.wide_rows),
        source(segments.source),
        first_image(segments.images.begin),
        keys_per_image(segments.groups.count / segments.images.size()) {}

  BEVOPS_LANEWISE RowIndex<Real> row_at(int64_t place) const {
    if (rows == nullptr) return static_cast<RowIndex<Real>>(place);
    if constexpr (sizeof(Real) == 8) {
      if (wide_rows) return static_cast<const int64_t*>(rows)[place];
    }
    return static_cast<RowIndex<Real>>(in_global_memory(static_cast<const uint32_t*>(rows))[place]);
  }

  BEVOPS_LANEWISE ConstMatrix source_of(int64_t key) const {
    return source[first_image + keys_per_image.divide(key).quotient];
  }

  Channels channels;
  const void* rows;
  bool wide_rows;
  ConstImageFinder source;
  int64_t first_image;
  Divisor keys_per_image;
};

// A fold has a Total that starts as {}, and take(), join() and finish() as here.
template <class Channels>
struct Sum {
  using Reader = RowReader<Channels>;
  using Real = typename Channels::Real;
  using Total = typename Channels::Values;

  Reader reader;
  const Real* weights;
  SumKind kind;
  ImageFinder target;

  BEVOPS_LANEWISE void take(Total& total, const ConstMatrix& source, int64_t channel, int64_t first,
                            int count) const {
    BEVOPS_NO_UNROLL
    for (; count > 0; first += Reader::kAtOnce, count -= Reader::kAtOnce) {
      typename Reader::Rows rows;
      Real factors[Reader::kAtOnce];
      BEVOPS_UNROLL
      for (int i = 0; i < Reader::kAtOnce; ++i) {
        rows.at[i] = i < count ? reader.row_at(first + i) : kOutside;
        factors[i] = i < count && weights != nullptr ? weights[first + i] : 1;
      }
      const auto values = reader.channels.load_rows(source, rows, channel);
      BEVOPS_UNROLL
      for (int i = 0; i < Reader::kAtOnce; ++i) add_scaled(total, factors[i], values.at[i]);
    }
  }

  static BEVOPS_LANEWISE void join(Total& total, const Total& later) {
    add_scaled(total, Real{1}, later);
  }

  BEVOPS_LANEWISE void finish(Total total, int64_t key, int64_t channel, uint32_t count) const {
    const auto [image, row] = reader.keys_per_image.divide(key);
    const Matrix to = target[reader.first_image + image];
    if (kind == SumKind::kAdded) {
      if (count == 0) return;
      const auto singly = reader.channels.singly();
      join(total, singly.load_row(to, row, channel));
      return singly.store_row(to, row, channel, total);
    }
    if (kind == SumKind::kMean) {
      BEVOPS_UNROLL
      for (Real& value : total.at) value = mean_of(value, count);
    }
    reader.channels.store_row(to, row, channel, total);
  }
};

template <class Channels>
struct Extreme {
  using Reader = RowReader<Channels>;
  using Values = typename Channels::Values;

  // Rows count from 1, so that 0 is none.
  struct Total {
    Values values;
    Pack<uint32_t, Channels::kSize> rows;
  };

  Reader reader;
  bool least;
  Reduced reduced;

  BEVOPS_LANEWISE void offer(Total& total, int i, typename Channels::Real value,
                             uint32_t row) const {
    if (total.rows.at[i] != 0 && !beats(value, total.values.at[i], least)) return;
    total.values.at[i] = value;
    total.rows.at[i] = row;
  }

  // Spare loads repeat the last row, which cannot displace itself.
  BEVOPS_LANEWISE void take(Total& total, const ConstMatrix& source, int64_t channel, int64_t first,
                            int count) const {
    BEVOPS_NO_UNROLL
    for (; count > 0; first += Reader::kAtOnce, count -= Reader::kAtOnce) {
      typename Reader::Rows rows;
      BEVOPS_UNROLL
      for (int i = 0; i < Reader::kAtOnce; ++i)
        rows.at[i] = reader.row_at(first + std::min(i, count - 1));
      const auto values = reader.channels.load_rows(source, rows, channel);
      BEVOPS_UNROLL
      for (int j = 0; j < Reader::kAtOnce; ++j) {
        BEVOPS_UNROLL
        for (int i = 0; i < Channels::kSize; ++i)
          offer(total, i, values.at[j].at[i], static_cast<uint32_t>(rows.at[j]) + 1);
      }
    }
  }

  BEVOPS_LANEWISE void join(Total& total, const Total& later) const {
    BEVOPS_UNROLL
    for (int i = 0; i < Channels::kSize; ++i) offer(total, i, later.values.at[i], later.rows.at[i]);
  }

  BEVOPS_LANEWISE void finish(const Total& total, int64_t key, int64_t channel,
                              uint32_t /*count*/) const {
    if (reduced.values.data != nullptr)
      reader.channels.store_row(reduced.values, key, channel, total.values);
    if (reduced.winners.data == nullptr) return;
    BEVOPS_UNROLL
    for (int i = 0; i < Channels::kSize; ++i)
      store_integer(reduced.winners, key, channel + i, int64_t{total.rows.at[i]} - 1);
  }
};

// Folds the spans of level `levels` that lie inside one group, or with `finishes` the groups.
template <class Fold>
struct FoldPlaces {
  static constexpr int kResidentBlocks = 3;
  using Total = typename Fold::Total;
  static constexpr int kJoinedAtOnce = sizeof(Total) > 2 * kPackBytes ? 2 : 4;

  Fold fold;
  Groups groups;
  Divisor shares;  // threads for each group or span
  Total* totals[kMostSpanLevels];
  int levels = 0;  // that are ready
  bool finishes = false;

  __device__ void operator()(int64_t block) const {
    const auto [item, share] = shares.divide(thread_in_grid(block));
    int64_t key = item;
    Range places{item << span_shift(levels), (item + 1) << span_shift(levels)};
    if (finishes) {
      if (key >= groups.count) return;
      places = {groups.starts[key], groups.starts[key + 1]};
    } else {
      if (places.end > groups.keys.size) return;
      key = groups.keys[places.begin];
      if (key != groups.keys[places.end - 1] || key < 0 || key >= groups.count) return;
    }
    const int64_t channel = share * decltype(fold.reader.channels)::kSize;
    const Total total = fold_range(places, fold.reader.source_of(key), share, channel);
    if (finishes)
      return fold.finish(total, key, channel, static_cast<uint32_t>(places.end - places.begin));
    totals[levels][thread_in_grid(block)] = total;
  }

  // Climbs to the longest spans that fit, and down again.
  BEVOPS_LANEWISE Total fold_range(Range places, const ConstMatrix& source, int64_t share,
                                   int64_t channel) const {
    Total total{};
    BEVOPS_NO_UNROLL
    while (places.begin < places.end) {
      int level = -1;
      int64_t stop = places.end;
      BEVOPS_NO_UNROLL
      for (; level + 1 < levels; ++level) {
        const int64_t span = int64_t{1} << span_shift(level + 1);
        const int64_t next = (places.begin + span - 1) & -span;
        if (next + span > places.end) break;
        stop = next > places.begin ? next : places.end & -span;
        if (next > places.begin) break;
      }
      const auto count = static_cast<int>((stop - places.begin) >> span_shift(level));
      if (level < 0) {
        fold.take(total, source, channel, places.begin, count);
      } else {
        join_spans(total,
                   totals[level] + ((places.begin >> span_shift(level)) * shares.size()) + share,
                   count);
      }
      places.begin = stop;
    }
    return total;
  }

  BEVOPS_LANEWISE void join_spans(Total& total, const Total* spans, int count) const {
    BEVOPS_NO_UNROLL
    for (int first = 0; first < count; first += kJoinedAtOnce) {
      Total loaded[kJoinedAtOnce];
      BEVOPS_UNROLL
      for (int i = 0; i < kJoinedAtOnce; ++i)
        loaded[i] = *row_from(spans, std::min(first + i, count - 1), shares.size());
      BEVOPS_UNROLL
      for (int i = 0; i < kJoinedAtOnce; ++i) {
        if (first + i < count) fold.join(total, loaded[i]);
      }
    }
  }
};

template <class Fold>
void run_fold(const SegmentPlan& plan, const Job& job, const Groups& groups, const Fold& fold) {
  const int64_t shares = plan.channels / decltype(fold.reader.channels)::kSize;
  FoldPlaces<Fold> kernel{fold, groups, shares};
  for (; kernel.levels < plan.levels; ++kernel.levels) {
    kernel.totals[kernel.levels] = job.at<typename Fold::Total>(plan.totals[kernel.levels]);
    launch(job, kernel, blocks_for((groups.keys.size >> span_shift(kernel.levels)) * shares));
  }
  kernel.finishes = true;
  launch(job, kernel, blocks_for(groups.count * shares));
}

// Calls work(reader). Packs can only be stored to a target of the source's type.
template <class Work>
void with_reader(const SegmentPlan& plan, const Segments& segments, const ConstImages& target,
                 bool writes_singly, Work work) {
  if (segments.groups.count == 0 || plan.channels == 0) return;
  const DType dtype = segments.source.first.dtype;
  if (is_integer(dtype)) return work(RowReader(IntegerChannel{plan.channels}, segments));
  const bool aligned =
      has_aligned_rows(segments.source, segments.images.end, segments.source_rows) &&
      (writes_singly || target.first.dtype == dtype);
  with_row_channels(plan.real, plan.channels, dtype, aligned,
                    has_aligned_rows(target, segments.images.end, segments.groups.count),
                    [&](auto channels) { work(RowReader(channels, segments)); });
}

}  // namespace

SegmentPlan::SegmentPlan(Plan& plan, int64_t places, int64_t channels, DType real,
                         bool finds_extremes)
    : channels(channels), real(real) {
  const int64_t span_numbers = checked_product(channels, finds_extremes ? 2 : 1);
  for (; levels < kMostSpanLevels && places >> span_shift(levels - 1) > kMostTopSpans; ++levels)
    totals[levels] =
        reserve(plan, real, checked_product(places >> span_shift(levels), span_numbers));
}

void sum_segments(const SegmentPlan& plan, const Job& job, const Segments& segments,
                  const void* weights, SumKind kind, const Images& target) {
  with_reader(plan, segments, target, kind == SumKind::kAdded,
              [&]<class Channels>(const RowReader<Channels>& reader) {
                const auto* factors = static_cast<const typename Channels::Real*>(weights);
                run_fold(plan, job, segments.groups, Sum<Channels>{reader, factors, kind, target});
              });
}

void reduce_segments(const SegmentPlan& plan, const Job& job, const Segments& segments,
                     Reduction reduction, const Reduced& reduced) {
  if (!is_extreme(reduction)) {
    return sum_segments(plan, job, segments, nullptr,
                        reduction == Reduction::kMean ? SumKind::kMean : SumKind::kSum,
                        {reduced.values});
  }
  with_reader(plan, segments, {reduced.values}, reduced.values.data == nullptr,
              [&]<class Channels>(const RowReader<Channels>& reader) {
                run_fold(plan, job, segments.groups,
                         Extreme<Channels>{reader, reduction == Reduction::kMin, reduced});
              });
}

}  // namespace bevops::gpu

#include "cpu/tables.h"

#include "core/end_of_run.h"
#include "core/runtime/interruption.h"
#include "core/runtime/memory.h"
#include "cpu/crowded_rows.h"
#include "cpu/group_by.h"
#include "cpu/matrix.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/tables.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "cpu/folds-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {
namespace {

static_assert(TablePlan::kMostChannels <= kWidestNarrowRow);

constexpr int64_t kGroupsPerTask = 1 << 13;
// Groups come in no order, so in a table that outgrows the caches each is asked for this early.
constexpr int64_t kRowsAhead = 16;

template <class Total>
struct Table {
  Total* totals;
  RowIndex<Total>* sizes;  // null for sums
  RowIndex<Total>* winners;
  int64_t width;
};

template <class Total>
struct RowTile {
  const Total* data;
  int64_t pitch;
  const int64_t* keys;  // with kRowsAhead to spare
  int64_t first_row;
  const RowIndex<Total>* names;  // of each number, if that is not its row
  Reduction reduction;
};

// The arguments are copies, so that the compiler knows that no store changes them.
template <class S, Fold kFold, class Total>
HWY_NOINLINE HWY_FLATTEN void fold_rows(const RowTile<Total> tile, Range rows,
                                        const Table<Total> table) {
  const typename S::D d;
  const hn::RebindToSigned<typename S::D> di;
  using Indices = hn::Vec<decltype(di)>;
  const int64_t width = S::kChannels == 1 ? 1 : table.width;
  const auto reversal = reversal_for(d, tile.reduction);
  const S strip(0, width);
  for (int64_t i = rows.begin; i < rows.end; ++i) {
    const int64_t ahead = std::max<int64_t>(tile.keys[i + kRowsAhead], 0);
    __builtin_prefetch(table.totals + (ahead * width), 1);
    if constexpr (kFold != Fold::kSum) __builtin_prefetch(table.sizes + ahead, 1);
    if constexpr (kFold == Fold::kWinners) __builtin_prefetch(table.winners + (ahead * width), 1);
    const int64_t key = tile.keys[i];
    if (key < 0) continue;
    const Total* const row = tile.data + (i * tile.pitch);
    Total* const totals = table.totals + (key * width);
    RowIndex<Total> size = 0;
    if (kFold != Fold::kSum || table.sizes != nullptr) size = table.sizes[key]++;
    const auto is_first = hn::RebindMask(d, hn::Set(di, size) == hn::Zero(di));
    // Vectors may overlap, so all are loaded before any is stored.
    hn::Vec<typename S::D> values[S::kVectors];
    Indices winners[S::kVectors];  // NOLINT(misc-const-correctness): only some folds write them
    BEVOPS_UNROLL
    for (int v = 0; v < S::kVectors; ++v) {
      const auto value = hn::LoadU(d, row + strip.at[v]);
      const auto total = hn::LoadU(d, totals + strip.at[v]);
      if constexpr (kFold == Fold::kSum) {
        values[v] = total + value;
      } else {
        const auto wins =
            hn::Or(is_first, exceeds(hn::Xor(value, reversal), hn::Xor(total, reversal)));
        values[v] = hn::IfThenElse(wins, value, total);
        if constexpr (kFold == Fold::kWinners) {
          const auto name = tile.names != nullptr
                                ? hn::LoadU(di, tile.names + (i * width) + strip.at[v])
                                : splat<Indices>(tile.first_row + i);
          winners[v] = hn::IfThenElse(hn::RebindMask(di, wins), name,
                                      hn::LoadU(di, table.winners + (key * width) + strip.at[v]));
        }
      }
    }
    BEVOPS_UNROLL
    for (int v = 0; v < S::kVectors; ++v) {
      hn::StoreU(values[v], d, totals + strip.at[v]);
      if constexpr (kFold == Fold::kWinners)
        hn::StoreU(winners[v], di, table.winners + (key * width) + strip.at[v]);
    }
  }
}

template <class Total>
class Tables {
 public:
  Tables(const TablePlan& plan, const Job& job, Reduction reduction, const Reduced& reduced)
      : plan_(plan), job_(job), reduction_(reduction), reduced_(reduced) {
    with_strip<Total, true>(plan.channels, fold_for(reduction, reduced),
                            [this]<class S, Fold kFold>()
                                HWY_ATTR { fold_ = &fold_rows<S, kFold, Total>; });
  }

  void run(const IndexVector& index, ConstMatrix source) const {
    if (plan_.parts.tasks == 1 && index.size > kGroupsPerTask &&
        !keys_fall(index, {0, index.size})) {
      // Each run of groups has a run of rows, so its owner can take it from start to end.
      return for_each_run_of_groups([&](int64_t worker, Range groups) {
        const auto first_row = [&](int64_t group) {
          return end_of_run({0, index.size}, [&](int64_t row) { return index[row] < group; });
        };
        clear(table(0), groups);
        fold_part(worker, table(0), {first_row(groups.begin), first_row(groups.end)}, index,
                  source);
        finish(worker, groups);
      });
    }
    // A part's owner clears its table, and so has it in cache. One table is shared work.
    if (plan_.parts.tasks == 1) clear_shared(index);
    job_.for_each_task(plan_.parts, [&](int64_t worker, int64_t part) {
      if (plan_.parts.tasks > 1) clear(table(part), {0, plan_.groups});
      fold_part(worker, table(part), Split{index.size, plan_.parts.tasks}.range(part), index,
                source);
    });
    if (plan_.parts.tasks == 1 && reduction_ != Reduction::kMean &&
        is_table<Total>(reduced_.values) && reduced_.winners.data == nullptr) {
      return;
    }
    for_each_run_of_groups([&](int64_t worker, Range groups) { finish(worker, groups); });
  }

 private:
  template <class Step>
  void for_each_run_of_groups(Step step) const {
    job_.for_each_task(split_between(plan_.workers, ceil_div(plan_.groups, kGroupsPerTask)),
                       [&](int64_t worker, int64_t task) {
                         step(worker, piece(task, kGroupsPerTask, plan_.groups));
                       });
  }

  template <class T>
  bool is_table(Matrix result) const {
    return result.data != nullptr && result.dtype == dtype_of<T>() &&
           result.row_stride == plan_.channels;
  }

  // The first part's table is the result itself, if that has the right type.
  template <class T>
  T* room_of(int64_t part, Matrix result, const NumberRegion& region) const {
    return part == 0 && is_table<T>(result) ? reinterpret_cast<T*>(result.data)
                                            : job_.at<T>(region, part);
  }

  Table<Total> table(int64_t part) const {
    using Index = RowIndex<Total>;
    return {room_of<Total>(part, reduced_.values, plan_.totals),
            reduction_ != Reduction::kSum ? job_.at<Index>(plan_.sizes, part) : nullptr,
            reduced_.winners.data != nullptr ? room_of<Index>(part, reduced_.winners, plan_.winners)
                                             : nullptr,
            plan_.channels};
  }

  // An extreme reads the sizes of only the groups that have rows, and those may be few.
  void clear_shared(const IndexVector& index) const {
    constexpr int64_t kSizesPerLine = 16;
    Table<Total> own = table(0);
    if (is_extreme(reduction_) && index.size < plan_.groups / kSizesPerLine) {
      for (int64_t row = 0; row < index.size; ++row)
        own.sizes[std::max<int64_t>(index[row], 0)] = 0;
      own.sizes = nullptr;
    }
    for_each_run_of_groups([&](int64_t /*worker*/, Range groups) { clear(own, groups); });
  }

  static void clear(const Table<Total>& own, Range groups) {
    const int64_t first = groups.begin * own.width;
    std::fill_n(own.totals + first, groups.size() * own.width, 0);
    if (own.sizes != nullptr) std::fill_n(own.sizes + groups.begin, groups.size(), 0);
    if (own.winners != nullptr) std::fill_n(own.winners + first, groups.size() * own.width, -1);
  }

  RowTile<Total> tile_of(int64_t worker, Range rows, const IndexVector& index,
                         ConstMatrix source) const {
    int64_t* const copied = job_.at(plan_.keys, worker);
    const int64_t* keys = copied;
    if (index.wide && index.stride == 1 && rows.end + kRowsAhead <= index.size) {
      keys = static_cast<const int64_t*>(index.data) + index.first + rows.begin;
    } else {
      const int64_t known = std::min(rows.size() + kRowsAhead, index.size - rows.begin);
      with_plain_indices(index, [&](auto plain) HWY_ATTR {
        for (int64_t i = 0; i < known; ++i) copied[i] = plain[rows.begin + i];
      });
      std::fill(copied + known, copied + rows.size() + kRowsAhead, 0);
    }
    source = source.from(rows.begin);
    if (source.dtype != dtype_of<Total>() || (source.column_stride != 1 && plan_.channels > 1)) {
      const Matrix scratch = matrix_of(job_.at<Total>(plan_.rows, worker), plan_.channels);
      bevops::copy_matrix(source, scratch, {rows.size(), plan_.channels});
      source = scratch;
    }
    return {reinterpret_cast<const Total*>(source.data),
            source.row_stride,
            keys,
            rows.begin,
            nullptr,
            reduction_};
  }

  void fold_part(int64_t worker, const Table<Total>& own, Range rows, const IndexVector& index,
                 ConstMatrix source) const {
    const bool drifts = std::is_same_v<Total, float> && !is_extreme(reduction_);
    CrowdedRows<Total> crowded({own.totals, own.width}, {plan_.groups, own.width},
                               drifts ? rows.size() : 0);
    for (int64_t first = rows.begin; first < rows.end; first += TablePlan::kTileRows) {
      checkpoint_before(rows.end - first);
      const Range some{first, std::min(first + TablePlan::kTileRows, rows.end)};
      const RowTile<Total> tile = tile_of(worker, some, index, source);
      crowded.add(
          some.size(), [&](Range part) { fold_(tile, part, own); },
          [&](int64_t row, auto visit) { visit(tile.keys[row]); });
    }
    crowded.finish();
  }

  // A later table's extremes are rows like any others, but for their names.
  void join_extremes(int64_t worker, const Table<Total> later, const Table<Total> first,
                     Range groups) const {
    int64_t* const keys = job_.at(plan_.keys, worker);
    for (int64_t begin = groups.begin; begin < groups.end; begin += TablePlan::kTileRows) {
      const int64_t count = std::min(TablePlan::kTileRows, groups.end - begin);
      for (int64_t i = 0; i < count; ++i) keys[i] = later.sizes[begin + i] > 0 ? begin + i : -1;
      std::fill_n(keys + count, kRowsAhead, 0);
      const int64_t at = begin * later.width;
      fold_({later.totals + at, later.width, keys, 0,
             later.winners != nullptr ? later.winners + at : nullptr, reduction_},
            {0, count}, first);
    }
  }

  void join(int64_t worker, const Table<Total> later, const Table<Total> first,
            Range groups) const {
    if (is_extreme(reduction_)) return join_extremes(worker, later, first, groups);
    const int64_t width = first.width;
    for (int64_t i = groups.begin * width; i < groups.end * width; ++i)
      first.totals[i] = sum_of(first.totals[i], later.totals[i]);
    for (int64_t group = groups.begin; first.sizes != nullptr && group < groups.end; ++group)
      first.sizes[group] += later.sizes[group];
  }

  void finish(int64_t worker, Range groups) const {
    const Table<Total> first = table(0);
    for (int64_t part = 1; part < plan_.parts.tasks; ++part)
      join(worker, table(part), first, groups);
    if (reduction_ == Reduction::kMean && first.width == 1) {
      for (int64_t group = groups.begin; group < groups.end; ++group)
        first.totals[group] = mean_of(first.totals[group], first.sizes[group]);
    } else if (reduction_ == Reduction::kMean) {
      for (int64_t group = groups.begin; group < groups.end; ++group)
        divide_into_mean(first.totals + (group * first.width), first.width, first.sizes[group]);
    }
    write(first.totals, reduced_.values, groups);
    write(first.winners, reduced_.winners, groups);
  }

  template <class T>
  void write(const T* table, Matrix result, Range groups) const {
    if (result.data == nullptr || is_table<T>(result)) return;
    bevops::copy_matrix(matrix_of(table, plan_.channels).from(groups.begin),
                        result.from(groups.begin), {groups.size(), plan_.channels});
  }

  const TablePlan& plan_;
  const Job& job_;
  Reduction reduction_;
  Reduced reduced_;
  void (*fold_)(RowTile<Total>, Range, Table<Total>) = nullptr;
};

void reduce(const TablePlan& plan, const Job& job, const IndexVector& index, Reduction reduction,
            ConstMatrix source, const Reduced& reduced) {
  with_total_type(plan.total, [&]<class Total>() {
    Tables<Total>(plan, job, reduction, reduced).run(index, source);
  });
}

}  // namespace
}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bevops {

HWY_EXPORT(reduce);

void reduce_in_tables(const TablePlan& plan, const Job& job, const IndexVector& index,
                      Reduction reduction, ConstMatrix source, const Reduced& reduced) {
  if (plan.groups > 0 && plan.channels > 0)
    HWY_DYNAMIC_DISPATCH(reduce)(plan, job, index, reduction, source, reduced);
}

}  // namespace bevops
#endif

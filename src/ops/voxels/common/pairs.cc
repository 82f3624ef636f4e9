#include "ops/voxels/common/pairs.h"

#include <atomic>

#include "core/runtime/lists.h"
#include "cpu/counting_sort.h"

namespace bevops::sparse {
namespace {

constexpr double kCyclesPerEntry = 1;

// Columns are listed together, so that a cache line of the table is read about once. Nine cursors
// fit in registers, and nine divides the taps of 3 x 3 and 3 x 3 x 3 kernels.
constexpr int kColumnsTogether = 9;

struct ColumnLists {
  // With no branch, since gaps follow no pattern.
  template <int kCount, class Entries>
  void fill(Entries entries, int64_t columns, Range rows, int64_t first_column) {
    RowPair* cursors[kCount];
    for (int i = 0; i < kCount; ++i) cursors[i] = pairs[i];
    for (int64_t row = rows.begin; row < rows.end; ++row) {
#pragma GCC unroll 9
      for (int i = 0; i < kCount; ++i) {
        const int64_t named = entries[(row * columns) + first_column + i];
        *cursors[i] = {static_cast<int32_t>(row), static_cast<int32_t>(named)};
        cursors[i] += 1 + (named >> 63);
      }
    }
    std::copy_n(cursors, kCount, ends);
  }

  // The spare pairs keep the lists' ends in different cache sets.
  RowPair pairs[kColumnsTogether][kTileRows + 8];
  RowPair* ends[kColumnsTogether];
};

// Calls visit(column, its pairs) for each column in order, for at most kTileRows rows.
template <class Visit>
void for_each_column(const IndexVector& entries, int64_t columns, Range rows, Visit visit) {
  ColumnLists lists;
  for (int64_t column = 0; column < columns;) {
    checkpoint();
    // The last columns overlap those before.
    const bool together = columns >= kColumnsTogether;
    const int64_t first = together ? std::min(column, columns - kColumnsTogether) : column;
    with_plain_indices(entries, [&](auto plain) {
      if (together) return lists.fill<kColumnsTogether>(plain, columns, rows, first);
      lists.fill<1>(plain, columns, rows, first);
    });
    for (; column < first + (together ? kColumnsTogether : 1); ++column)
      visit(column,
            std::span<const RowPair>(lists.pairs[column - first], lists.ends[column - first]));
  }
}

// Calls visit(the named row's tile, pair) once for each row that a row of these tiles names.
template <class Visit>
void for_each_distinct_pair(const Table& table, const IndexVector& entries, Range tiles,
                            Visit visit) {
  List<int64_t> named(tiles.size() > 0 ? table.columns : 0);
  const int64_t end = std::min(tiles.end * kTileRows, table.rows);
  for (int64_t row = tiles.begin * kTileRows; row < end; ++row) {
    if (row % kTileRows == 0) checkpoint();
    auto last = named.begin();
    for (int64_t i = row * table.columns; i < (row + 1) * table.columns; ++i) {
      *last = entries[i];
      last += static_cast<int>(*last >= 0);
    }
    std::sort(named.begin(), last);
    std::for_each(named.begin(), std::unique(named.begin(), last), [&](int64_t source) {
      visit(source / kTileRows, RowPair{static_cast<int32_t>(row), static_cast<int32_t>(source)});
    });
  }
}

}  // namespace

PairsPlan::PairsPlan(Plan& plan, const Table& table, bool grouped, const Platform& platform)
    : table(table), grouped(grouped) {
  const int64_t size = checked_product(table.rows, table.columns);
  const int64_t keys =
      grouped ? checked_product(table.taps, ceil_div(table.named_rows, kTileRows)) : 0;
  // Each part counts every key, so parts are held to what the entries pay for.
  const int64_t workers =
      std::clamp<int64_t>(size / checked_sum(keys, 1), 1,
                          useful_workers(approximate_product(size, kCyclesPerEntry), platform));
  parts = {workers, workers};
  if (!grouped) return;
  counters = reserve<int64_t>(plan, keys, workers);
  starts = reserve<int64_t>(plan, keys + 1);
  pairs = reserve<RowPair>(plan, size);
}

Pairs::Pairs(const PairsPlan& plan, const Job& job)
    : table_(plan.table),
      entries_(table_.entries(job)),
      tiles_(ceil_div(table_.named_rows, kTileRows)),
      starts_(job.at(plan.starts)),
      pairs_(job.at(plan.pairs)) {
  check(plan, job);
  if (plan.grouped) group(plan, job);
}

void Pairs::check(const PairsPlan& plan, const Job& job) const {
  const auto limit = static_cast<uint64_t>(table_.named_rows);
  // The top bit is set unless the entry is from -1 to limit - 1. The compiler puts this in vectors.
  const auto flaw_of = [limit](uint64_t entry) { return (entry + 1) | (limit - (entry + 1)); };
  job.for_each_part(plan.parts, entries_.size, [&](int64_t /*part*/, Range range) {
    const uint64_t flaws = with_plain_indices(entries_, [=](auto plain) {
      uint64_t found = 0;
      for_each_index(range, [&](int64_t i) { found |= flaw_of(plain[i]); });
      return found;
    });
    if (flaws <= INT64_MAX) return;
    // From the start, so that the message does not follow the threads.
    for (int64_t i = 0; i < range.end; ++i) {
      if (flaw_of(entries_[i]) <= INT64_MAX) continue;
      fail(job.call.schema().name, "neighbors must be from -1 to ", table_.named_rows - 1, ", got ",
           entries_[i], " in row ", i / table_.columns);
    }
  });
}

// The parts take whole tiles of the table's rows, so that the order does not follow their number.
void Pairs::group(const PairsPlan& plan, const Job& job) const {
  const auto for_each_pair = [this, distinct = plan.distinct](Range tiles, auto visit) {
    if (distinct) return for_each_distinct_pair(table_, entries_, tiles, visit);
    for (int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
      for_each_column(entries_, table_.columns, piece(tile, kTileRows, table_.rows),
                      [&](int64_t column, std::span<const RowPair> pairs) {
                        const int64_t first_key = column % table_.taps * tiles_;
                        for (const RowPair pair : pairs)
                          visit(first_key + (static_cast<uint32_t>(pair.source) / kTileRows), pair);
                      });
    }
  };
  const CountingSort<int64_t, PartsOfJob> sort{
      {job, plan.parts},
      table_.columns > 0 ? ceil_div(table_.rows, kTileRows) : 0,
      table_.taps * tiles_,
      job.at(plan.counters),
      plan.counters.pitch / int64_t{sizeof(int64_t)}};
  std::atomic<int64_t> counted = 0;
  sort.count_some([&](Range tiles, auto add) {
    int64_t count = 0;
    for_each_pair(tiles, [&](int64_t key, RowPair /*pair*/) {
      add(key);
      ++count;
    });
    counted += count;
  });
  sort.add_up([this](int64_t key, int64_t place) { starts_[key] = place; });
  starts_[sort.keys] = counted;
  sort.place(std::identity(), [&, pairs = pairs_](Range tiles, auto place_of) {
    for_each_pair(tiles, [=](int64_t key, RowPair pair) {
      pairs[place_of(key)] = {pair.source, pair.target};
    });
  });
}

void Pairs::for_each_list(Direction direction, Range tile, const Visit& visit,
                          const std::function<void()>& carry) const {
  if (direction == Direction::kAlong) {
    for_each_column(entries_, table_.columns, tile,
                    [&](int64_t column, std::span<const RowPair> pairs) {
                      if (column > 0 && column % kTileRows == 0) carry();
                      if (!pairs.empty()) visit(column % table_.taps, pairs);
                    });
    return;
  }
  for (int64_t tap = 0; tap < table_.taps; ++tap) {
    const int64_t* const start = starts_ + (tap * tiles_) + (tile.begin / kTileRows);
    for (int64_t first = start[0]; first < start[1]; first += kTileRows) {
      checkpoint();
      if (first > start[0]) carry();
      visit(tap, {pairs_ + first, pairs_ + std::min(first + kTileRows, start[1])});
    }
  }
}

}  // namespace bevops::sparse

// Groups items by a whole-number key on the CPU, so that each key's sum can have one owner.
#pragma once

#include <atomic>

#include "core/views/index_vector.h"
#include "cpu/counting_sort.h"

namespace bevops {

struct GroupsPlan {
  GroupsPlan() = default;
  // Items are counted in integers as wide as `counter`.
  GroupsPlan(Plan& plan, int64_t items, Range keys, DType counter, const Platform& platform);

  Range keys;
  Split parts;  // one range of items for each worker
  Region<int64_t> starts;
  NumberRegion counters;  // for each part
};

// Key k has the places from starts[k] up to starts[k + 1]. Within a key, items keep their order.
struct Groups {
  const int64_t* starts = nullptr;
  bool came_sorted = false;
};

// Among the items of `range` and the one before them.
bool keys_fall(const IndexVector& keys, Range range);
// Of the keys from `lowest` on that sorted items first reach within `range`.
void find_starts(const IndexVector& keys, Range range, int64_t lowest, int64_t* starts);

// Calls move(range, place_of) as CountingSort does, so that the caller moves what it needs and no
// order is stored. `checked` gives an item's key, or throws if that is outside plan.keys.
template <class Count, class Checked, class Move>
Groups group_by(const GroupsPlan& plan, const Job& job, const IndexVector& keys, Checked checked,
                Move move) {
  const PartsOfJob parts{job, plan.parts};
  const int64_t lowest = plan.keys.begin;
  int64_t* const starts = job.at(plan.starts) - lowest;
  std::atomic<bool> falls = false;
  parts.for_each(keys.size, [&](int64_t /*part*/, Range range) {
    if (keys_fall(keys, range)) falls = true;
  });
  int64_t used = plan.keys.end;
  if (falls) {
    const CountingSort<Count, PartsOfJob> sort{parts, keys.size, plan.keys.size(),
                                               job.at<Count>(plan.counters),
                                               plan.counters.pitch / int64_t{sizeof(Count)}};
    sort.count([checked, lowest](int64_t item) { return checked(item) - lowest; });
    sort.add_up([first = starts + lowest](int64_t key, Count place) { first[key] = place; });
    sort.place([keys, lowest](int64_t item) { return keys[item] - lowest; }, move);
  } else {
    if (keys.size > 0) checked(0);
    used = keys.size > 0 ? checked(keys.size - 1) + 1 : lowest;
    parts.for_each(keys.size, [&](int64_t /*part*/, Range range) {
      move(range, [](int64_t item) { return item; });
      if (range.size() > 0) find_starts(keys, range, lowest, starts);
    });
  }
  std::fill(starts + used, starts + plan.keys.end + 1, keys.size);
  return {starts, !falls};
}

}  // namespace bevops

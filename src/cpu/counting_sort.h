// The three steps of a stable counting sort, which radix sorts and groupings are made of. Items are
// cut into parts that run side by side, and each part has a counter for every key.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "core/runtime/interruption.h"
#include "core/runtime/job.h"

namespace bevops {

// All the items, on the calling thread.
struct OnePart {
  static constexpr int64_t size() { return 1; }
  template <class Work>
  static void for_each(int64_t items, Work work) {
    checkpoint_before(items);
    work(0, Range{0, items});
  }
};

// A part for each task of a split.
struct PartsOfJob {
  int64_t size() const { return split.tasks; }
  template <class Work>
  void for_each(int64_t items, Work work) const {
    job.for_each_part(split, items, work);
  }

  const Job& job;
  Split split;
};

template <class Count, class Parts>
struct CountingSort {
  // key_of(item) is below `keys`.
  template <class KeyOf>
  void count(KeyOf key_of) const {
    count_some([key_of](Range range, auto add) {
      for_each_index(range, [=](int64_t item) { add(key_of(item)); });
    });
  }

  // list(range, add) calls add(key) for those of its items that take part.
  template <class List>
  void count_some(List list) const {
    parts.for_each(items, [&](int64_t part, Range range) {
      Count* const counts = counters + (part * pitch);
      std::fill_n(counts, keys, 0);
      list(range, [counts](int64_t key) { ++counts[key]; });
    });
  }

  // Turns counts into places, and calls begin(key, its first place) for each key.
  template <class Begin>
  void add_up(Begin begin) const {
    const CountingSort self = *this;
    Count total = 0;
    for (int64_t key = 0; key < self.keys; ++key) {
      begin(key, total);
      total += std::exchange(self.counters[key], total);
      for (int64_t part = 1; part < self.parts.size(); ++part)
        total += std::exchange(self.counters[(part * self.pitch) + key], total);
    }
  }

  // Calls move(range, place_of) for each part. It asks place_of once for each item, in order.
  template <class KeyOf, class Move>
  void place(KeyOf key_of, Move move) const {
    parts.for_each(items, [&](int64_t part, Range range) {
      move(range, [key_of, next = counters + (part * pitch)](int64_t item) -> int64_t {
        return next[key_of(item)]++;
      });
    });
  }

  Parts parts;
  int64_t items = 0;
  int64_t keys = 0;
  Count* counters = nullptr;
  int64_t pitch = 0;  // from one part's counters to the next's
};

}  // namespace bevops

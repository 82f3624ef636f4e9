// Groups bev_pool's entries by one of their ranks, the key, with a stable counting sort.
#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <optional>

#include "core/fail.h"
#include "core/interruption.h"
#include "cpu/joined_matrix.h"
#include "ops/bev_pool/bev_pool.h"

namespace bevops::pooling {

struct GroupingPlan {
  Split parts;  // one range of entries for each worker
  // The depth, with any broadcast axis cut to 1, and then how ranks are renumbered to match.
  int64_t depth_count = 0;
  JoinedAxes depth_axes;
  std::optional<JoinedAxes> distinct_depths;
  bool converts_depth = false;
  bool keeps_depths = false;
  Region converted_depth, starts, sources, weights, depths;
  Region counts;  // one for every part
};

// Calls work(indices), with a pointer in their place if they are contiguous int32.
template <class Work>
auto with_plain_indices(const IndexVector& indices, Work work) {
  if (indices.wide || indices.stride != 1) return work(indices);
  return work(static_cast<const int32_t*>(indices.data) + indices.first);
}

template <class Real>
class Groups {
  using Row = RowIndex<Real>;

 public:
  // Throws if a rank is out of range. Each entry reads the row that `sources` gives.
  Groups(const GroupingPlan& plan, const Job& job, const Entries& entries, const Ranks& keys,
         const Ranks& sources)
      : starts(job.at<int64_t>(plan.starts)),
        rows(job.at<Row>(plan.sources)),
        weights(job.at<Real>(plan.weights)),
        depths(job.at<int64_t>(plan.depths)),
        plan_(plan),
        job_(job),
        entries_(entries),
        keys_(keys),
        sources_(sources) {
    std::atomic<bool> falls = false;
    job_.for_each_part(plan_.parts, keys_.size, [&](int64_t part, Range range) {
      if (plan.converts_depth) convert_depth(Split{plan.depth_count, plan.parts.tasks}.range(part));
      if (keys_fall(range)) falls = true;
    });
    came_sorted = !falls;
    if (came_sorted) {
      take_in_order();
    } else {
      sort();
    }
  }

  int64_t* starts;  // for each key, and then the end
  Row* rows;
  Real* weights;
  int64_t* depths;  // if the plan keeps them
  bool came_sorted = false;

 private:
  [[noreturn, gnu::cold, gnu::noinline]] void refuse(Ranks ranks, int64_t index) const {
    fail(job_.call.schema().name, ranks.name, " must be at least 0 and below ", ranks.limit,
         ", got ", ranks[index], " at index ", index);
  }

  int64_t checked(const Ranks& ranks, int64_t index) const {
    const int64_t rank = ranks[index];
    if (!ranks.allows(rank)) refuse(ranks, index);
    return rank;
  }

  void convert_depth(Range range) const {
    ConstMatrix depth = entries_.depth;
    depth.row_stride = plan_.depth_axes.run_stride();
    for_each_stretch(range, [&](Range stretch) {
      copy_joined_rows(depth, plan_.depth_axes, stretch,
                       matrix_of(job_.at<Real>(plan_.converted_depth) + stretch.begin, 1), 1);
    });
  }

  bool keys_fall(Range range) const {
    return with_plain_indices(keys_, [range](auto keys) {
      // In blocks with no branch, which the compiler puts in vectors.
      constexpr int64_t kBlock = 256;
      int falls = 0;
      for (int64_t first = std::max<int64_t>(range.begin, 1); first < range.end && falls == 0;
           first += kBlock) {
        const int64_t end = std::min(first + kBlock, range.end);
        for (int64_t i = first; i < end; ++i) falls |= keys[i] < keys[i - 1] ? 1 : 0;
      }
      return falls != 0;
    });
  }

  template <class Place>
  void move_entries(Range range, Place place) const {
    if (!plan_.distinct_depths) return move_entries(range, place, std::identity());
    move_entries(range, place,
                 [axes = *plan_.distinct_depths](int64_t rank) { return axes.offset(rank); });
  }

  template <class Place, class DepthAt>
  void move_entries(Range range, Place place, DepthAt depth_at) const {
    // Copies, which the compiler knows that no store changes.
    const Ranks sources = sources_;
    const Entries entries = entries_;
    const Real* const depth = plan_.converts_depth
                                  ? job_.at<Real>(plan_.converted_depth)
                                  : reinterpret_cast<const Real*>(entries.depth.data);
    Row* const to_rows = rows;
    Real* const to_weights = weights;
    int64_t* const to_depths = plan_.keeps_depths ? depths : nullptr;
    for_each_index(range, [&](int64_t i) {
      const int64_t to = place(i);
      const int64_t rank = entries.weighted ? checked(entries.depths, i) : 0;
      to_rows[to] = static_cast<Row>(checked(sources, i));
      to_weights[to] = entries.weighted ? depth[depth_at(rank)] : 1;
      if (to_depths != nullptr) to_depths[to] = rank;
    });
  }

  // Of the keys that sorted entries first reach within `range`.
  template <class Keys>
  static void find_starts(Keys keys, Range range, int64_t* first) {
    int64_t low = range.begin > 0 ? keys[range.begin - 1] + int64_t{1} : 0;
    const int64_t high = keys[range.end - 1];
    if (range.size() < high - low) {
      // Most keys have no entry, so the gaps are long.
      for (int64_t i = range.begin; i < range.end; low = keys[i++] + int64_t{1})
        std::fill(first + low, first + keys[i] + 1, i);
      return;
    }
    // With no branch on where a group ends: later stores win, and gaps are then filled.
    std::fill(first + low, first + high + 1, range.end);
    for (int64_t i = range.end - 1; i >= range.begin && keys[i] >= low; --i) first[keys[i]] = i;
    int64_t next = range.end;
    for (int64_t key = high; key >= low; --key) first[key] = next = std::min(first[key], next);
  }

  void take_in_order() const {
    if (keys_.size > 0) checked(keys_, 0);
    const int64_t used = keys_.size > 0 ? checked(keys_, keys_.size - 1) + 1 : 0;
    job_.for_each_part(plan_.parts, keys_.size, [&](int64_t /*part*/, Range range) {
      move_entries(range, [](int64_t i) { return i; });
      if (range.size() > 0)
        with_plain_indices(keys_, [&](auto keys) { find_starts(keys, range, starts); });
    });
    std::fill(starts + used, starts + keys_.limit + 1, keys_.size);
  }

  void turn_counts_into_places() const {
    int64_t* const first = starts;
    Row* const counts = job_.at<Row>(plan_.counts);
    const int64_t pitch = job_.at<Row>(plan_.counts, 1) - counts;
    const int64_t parts = plan_.parts.tasks;
    const int64_t keys = keys_.limit;
    Row total = 0;
    for (int64_t key = 0; key < keys; ++key) {
      first[key] = total;
      total += std::exchange(counts[key], total);
      for (int64_t part = 1; part < parts; ++part)
        total += std::exchange(counts[(part * pitch) + key], total);
    }
    first[keys] = total;
  }

  void sort() const {
    job_.for_each_part(plan_.parts, keys_.size, [&](int64_t part, Range range) {
      const Ranks keys = keys_;
      auto* const counts = job_.at<Row>(plan_.counts, part);
      std::fill_n(counts, keys.limit, 0);
      for_each_index(range, [&](int64_t i) { ++counts[checked(keys, i)]; });
    });
    turn_counts_into_places();
    job_.for_each_part(plan_.parts, keys_.size, [&](int64_t part, Range range) {
      move_entries(range, [keys = keys_, next = job_.at<Row>(plan_.counts, part)](int64_t i) {
        return next[keys[i]]++;
      });
    });
  }

  const GroupingPlan& plan_;
  const Job& job_;
  const Entries& entries_;
  const Ranks& keys_;
  const Ranks& sources_;
};

}  // namespace bevops::pooling

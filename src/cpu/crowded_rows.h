// Keeps sums from drifting where samples add to rows in no order, and most rows get few terms.
//
// Counting every term would cost as much as adding it. So about one sample in 64 is looked at, and
// a row that is seen often enough has its partial sum carried over. Which samples those are depends
// on their numbers alone, and so do the sums' bits.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <unordered_map>

#include "bevops/plan.h"
#include "core/runtime/lists.h"
#include "cpu/double_totals.h"
#include "cpu/rows.h"

namespace bevops {

template <class Real>
class CrowdedRows {
 public:
  // `size` is that of `sums`, and `terms` is how many may be added to them in all.
  CrowdedRows(Rows<Real> sums, Extent size, int64_t terms)
      : sums_(sums),
        width_(size.columns),
        // Rows may share a count, since the one that fills it is most likely the crowded one.
        sightings_(terms <= kMeanGap * kSightingsPerCarry
                       ? 0
                       : std::bit_ceil<uint64_t>(std::min(size.rows, terms / kMeanGap))),
        next_(sightings_.empty() ? INT64_MAX : 0) {}

  // Takes the next `count` samples, numbered from 0. add(range) adds some of them to the sums, and
  // rows_of(sample, visit) calls visit(row) for each of a sample's terms.
  template <class Add, class RowsOf>
  void add(int64_t count, Add add, RowsOf rows_of) {
    int64_t added = 0;
    for (; next_ < count; next_ += draw_gap()) {
      rows_of(next_, [&](int64_t row) {
        if (row == kOutside) return;
        uint8_t& seen = sightings_[row & (sightings_.size() - 1)];
        if (++seen < kSightingsPerCarry) return;
        seen = 0;
        if (added < next_) add(Range{std::exchange(added, next_), next_});
        totals_.try_emplace(row, width_).first->second.carry(sum_of(row));
      });
    }
    add(Range{added, count});
    next_ -= count;
  }

  void finish() {
    for (auto& [row, totals] : totals_) totals.finish(sum_of(row));
  }

 private:
  // A partial sum has about their product of terms, beside which a carry costs little.
  static constexpr int64_t kMeanGap = 64;
  static constexpr int kSightingsPerCarry = 16;

  Real* sum_of(int64_t row) const { return sums_.first + (row * sums_.pitch); }

  // Pseudo-random, so that no pattern in the samples hides a row.
  int64_t draw_gap() {
    draw_ = (draw_ * 1664525) + 1013904223;
    return 1 + ((draw_ * (2 * kMeanGap)) >> 32);
  }

  Rows<Real> sums_;
  int64_t width_;
  List<uint8_t> sightings_;
  int64_t next_;  // to be looked at
  uint32_t draw_ = 0;
  std::unordered_map<int64_t, DoubleTotals, std::hash<int64_t>, std::equal_to<>,
                     ListAllocator<std::pair<const int64_t, DoubleTotals>>>
      totals_;
};

}  // namespace bevops

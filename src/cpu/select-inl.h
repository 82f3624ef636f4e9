// Finds the smallest few of a list of numbers, none of them NaN. Lists and spare arrays have room
// for one more vector.
#if defined(BEVOPS_CPU_SELECT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BEVOPS_CPU_SELECT_INL_H
#undef BEVOPS_CPU_SELECT_INL_H
#else
#define BEVOPS_CPU_SELECT_INL_H
#endif

#include <algorithm>

#include "cpu/compress-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {

// Quickselect, with n counted from 1. The list is left as it is.
template <class Real>
Real nth_smallest(const Real* values, int64_t count, int64_t n, Real* spare) {
  const hn::ScalableTag<Real> d;
  // Pivots are drawn by a fixed pseudo-random sequence, so that no usual order is a bad one.
  for (uint32_t draw = 0x9E3779B9;; draw = (draw * 1664525) + 1013904223) {
    const Real pivot = values[(static_cast<uint64_t>(count) * draw) >> 32];
    const auto bound = hn::Set(d, pivot);
    int64_t below = 0;
    int64_t above = 0;
    for (int64_t i = 0; i < count; i += kLanes<decltype(d)>) {
      const auto v = hn::IfThenElse(first_lanes(d, count - i), hn::LoadU(d, values + i), bound);
      below += count_true(d, v < bound);
      above += count_true(d, v > bound);
    }
    if (n > below && n <= count - above) return pivot;

    // Flipping signs turns "above" into "below" without a branch.
    const bool lower = n <= below;
    const auto sign = hn::Set(d, lower ? Real{1} : Real{-1});
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i += kLanes<decltype(d)>) {
      const auto v = hn::LoadU(d, values + i);
      kept += Compressor(d, hn::And(v * sign < bound * sign, first_lanes(d, count - i)))
                  .store(v, spare + kept);
    }
    n -= lower ? 0 : count - above;
    count = kept;
    values = spare;
  }
}

// Moves the payloads of the n smallest keys to the front, in order. Ties go to the earlier one.
template <class Real>
void keep_smallest(const Real* keys, Real* payloads, int64_t count, int64_t n, Real* spare) {
  const hn::ScalableTag<Real> d;
  const Real threshold = nth_smallest(keys, count, n, spare);
  const auto bound = hn::Set(d, threshold);
  int64_t excess = -n;
  for (int64_t i = 0; i < count; i += kLanes<decltype(d)>) {
    excess += count_true(d, hn::And(hn::LoadU(d, keys + i) <= bound, first_lanes(d, count - i)));
  }
  // Ties are kept only before this place.
  int64_t end_of_ties = count;
  while (excess > 0) excess -= keys[--end_of_ties] == threshold ? 1 : 0;

  int64_t kept = 0;
  for (int64_t i = 0; i < count; i += kLanes<decltype(d)>) {
    const auto key = hn::LoadU(d, keys + i);
    const auto tied = hn::And(key == bound, first_lanes(d, std::max<int64_t>(end_of_ties - i, 0)));
    kept +=
        Compressor(d, hn::Or(key < bound, tied)).store(hn::LoadU(d, payloads + i), payloads + kept);
  }
}

}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

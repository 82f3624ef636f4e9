// Lists of points as one array for each axis, and the vector passes that reorder them.
#if defined(BEVOPS_OPS_RADIUS_POINTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BEVOPS_OPS_RADIUS_POINTS_INL_H
#undef BEVOPS_OPS_RADIUS_POINTS_INL_H
#else
#define BEVOPS_OPS_RADIUS_POINTS_INL_H
#endif

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "bevops/plan.h"
#include "cpu/compress-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {

// After the axes comes one more column: the bits of each point's index. A whole vector may be read
// past the end of any column.
template <class Real>
struct Points {
  Real* data = nullptr;
  int64_t pitch = 0;
  int64_t dimensions = 0;
  int64_t size = 0;

  Real* column(int64_t axis) const { return data + (axis * pitch); }
  Real* indices() const { return column(dimensions); }
  int64_t index(int64_t i) const { return std::bit_cast<hwy::MakeSigned<Real>>(indices()[i]); }
  Points part(Range range) const { return {data + range.begin, pitch, dimensions, range.size()}; }
};

// Two arrays, each as long as the longest list, for passes to work in.
template <class Real>
struct Spare {
  Real* first = nullptr;
  Real* second = nullptr;
};

// Of the finite coordinates. An axis that has none has low > high.
template <class Real>
struct Bounds {
  Real* low = nullptr;
  Real* high = nullptr;
};

template <class Real>
void find_bounds(const Points<Real>& points, Bounds<Real> bounds) {
  const hn::ScalableTag<Real> d;
  for (int64_t axis = 0; axis < points.dimensions; ++axis) {
    auto low = hn::Inf(d);
    auto high = hn::Neg(low);
    for (int64_t i = 0; i < points.size; i += kLanes<decltype(d)>) {
      const auto v = hn::LoadU(d, points.column(axis) + i);
      const auto counts = hn::And(hn::IsFinite(v), first_lanes(d, points.size - i));
      low = hn::Min(low, hn::IfThenElse(counts, v, low));
      high = hn::Max(high, hn::IfThenElse(counts, v, high));
    }
    bounds.low[axis] = min_of_lanes(low);
    bounds.high[axis] = max_of_lanes(high);
  }
}

template <class Real>
struct Cut {
  int64_t axis = 0;
  Real at = 0;  // points below this go first
};

// Through the middle of the longest side, which sheds a far outlier in one step. Both sides of the
// cut hold a point; there is none if all points coincide.
template <class Real>
std::optional<Cut<Real>> choose_cut(Bounds<Real> bounds, int64_t dimensions) {
  std::optional<Cut<Real>> cut;
  Real longest = 0;
  for (int64_t axis = 0; axis < dimensions; ++axis) {
    const Real low = bounds.low[axis];
    const Real high = bounds.high[axis];
    if (!(high - low > longest)) continue;
    longest = high - low;
    const Real middle = (low / 2) + (high / 2);
    cut = {axis, middle > low && middle < high ? middle : high};
  }
  return cut;
}

// Moves the points below the cut to the front, and returns the two sides.
template <class Real>
std::pair<Points<Real>, Points<Real>> partition(const Points<Real> points, Cut<Real> cut,
                                                Spare<Real> spare) {
  const hn::ScalableTag<Real> d;
  const Real* const keys = points.column(cut.axis);
  const auto is_below = [&](int64_t i) HWY_ATTR {
    return hn::And(hn::LoadU(d, keys + i) < hn::Set(d, cut.at), first_lanes(d, points.size - i));
  };
  const auto count_below = [&](int64_t end) HWY_ATTR {
    int64_t count = 0;
    for (int64_t i = 0; i < end; i += kLanes<decltype(d)>) {
      count += count_true(d, hn::And(is_below(i), first_lanes(d, end - i)));
    }
    return count;
  };
  const int64_t below = count_below(points.size);
  // A second search of the same points finds them in order already.
  if (count_below(below) != below) {
    const auto reorder = [&](Real* column) HWY_ATTR {
      Real* front = spare.first;
      Real* back = spare.second;
      for (int64_t i = 0; i < points.size; i += kLanes<decltype(d)>) {
        const auto v = hn::LoadU(d, column + i);
        const auto mask = is_below(i);
        front += Compressor(d, mask).store(v, front);
        back += Compressor(d, hn::Not(mask)).store(v, back);
      }
      std::copy_n(spare.first, below, column);
      std::copy_n(spare.second, points.size - below, column + below);
    };
    for (int64_t axis = 0; axis <= points.dimensions; ++axis) {
      if (axis != cut.axis) reorder(points.column(axis));
    }
    reorder(points.column(cut.axis));
  }
  return {points.part({0, below}), points.part({below, points.size})};
}

}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

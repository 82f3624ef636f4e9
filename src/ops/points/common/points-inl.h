// The vector passes that bound and reorder lists of points. They touch nothing past a list's end,
// where another thread may be at work.
#if defined(BEVOPS_OPS_POINTS_POINTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BEVOPS_OPS_POINTS_POINTS_INL_H
#undef BEVOPS_OPS_POINTS_POINTS_INL_H
#else
#define BEVOPS_OPS_POINTS_POINTS_INL_H
#endif

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "cpu/compress-inl.h"
#include "ops/points/common/points.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {

#include "ops/points/common/distance.inc"

// Calls visit(first, count) for each vector of a list. Only the last is compiled to be partial.
template <class D, class Visit>
HWY_INLINE void for_each_vector(D /*d*/, int64_t size, Visit visit) {
  int64_t first = 0;
  for (; first + kLanes<D> <= size; first += kLanes<D>) visit(first, kLanes<D>);
  if (first < size) visit(first, size - first);
}

// A point in every lane. Up to a few axes, it stays in registers.
template <class Real, int kDimensions>
class Repeated {
  using V = hn::Vec<hn::ScalableTag<Real>>;

 public:
  HWY_INLINE Repeated(const Real* first, int64_t stride) : first_(first), stride_(stride) {
    for (int axis = 0; axis < kDimensions; ++axis) held_[axis] = splat<V>(first[axis * stride]);
  }
  HWY_INLINE V operator[](int64_t axis) const {
    return kDimensions != 0 ? held_[axis] : splat<V>(first_[axis * stride_]);
  }

  // To the vector of points that begins at `i`.
  HWY_INLINE V distances(const Points<Real>& points, int64_t i) const {
    return sum_of_squares(
        kDimensions != 0 ? kDimensions : points.dimensions, [&](int64_t axis) HWY_ATTR {
          return hn::LoadU(hn::DFromV<V>(), points.column(axis) + i) - (*this)[axis];
        });
  }

 private:
  const Real* first_;
  int64_t stride_;
  V held_[std::max(kDimensions, 1)];
};

template <class Real>
HWY_FLATTEN void find_bounds(const Points<Real>& points, Bounds<Real> bounds) {
  const hn::ScalableTag<Real> d;
  for (int64_t axis = 0; axis < points.dimensions; ++axis) {
    auto low = hn::Inf(d);
    auto high = hn::Neg(low);
    const Real* const column = points.column(axis);
    for_each_vector(d, points.size, [&](int64_t i, int64_t count) HWY_ATTR {
      const auto v = load_first(d, column + i, count);
      const auto counts = hn::And(hn::IsFinite(v), first_lanes(d, count));
      low = hn::Min(low, hn::IfThenElse(counts, v, hn::Inf(d)));
      high = hn::Max(high, hn::IfThenElse(counts, v, hn::Neg(hn::Inf(d))));
    });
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
HWY_FLATTEN std::pair<Points<Real>, Points<Real>> partition(const Points<Real> points,
                                                            Cut<Real> cut, Spare<Real> spare) {
  const hn::ScalableTag<Real> d;
  const Real* const keys = points.column(cut.axis);
  const auto is_below = [&](int64_t i, int64_t count) HWY_ATTR {
    return hn::And(load_first(d, keys + i, count) < hn::Set(d, cut.at), first_lanes(d, count));
  };
  const auto count_below = [&](int64_t end) HWY_ATTR {
    int64_t total = 0;
    for_each_vector(d, end, [&](int64_t i, int64_t count) HWY_ATTR {
      total += count_true(d, is_below(i, count));
    });
    return total;
  };
  const int64_t below = count_below(points.size);
  // A second search of the same points finds them in order already.
  if (count_below(below) != below) {
    const auto reorder = [&](Real* column) HWY_ATTR {
      Real* front = spare.first;
      Real* back = spare.second;
      for_each_vector(d, points.size, [&](int64_t i, int64_t count) HWY_ATTR {
        const auto v = load_first(d, column + i, count);
        const auto mask = is_below(i, count);
        front += Compressor(d, mask).store(v, front);
        back += Compressor(d, hn::Not(mask)).store(v, back);
      });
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

// Tests vectors of points against one box of a tile.
#if defined(BEVOPS_OPS_BOXES_COMMON_CONTAINMENT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BEVOPS_OPS_BOXES_COMMON_CONTAINMENT_INL_H
#undef BEVOPS_OPS_BOXES_COMMON_CONTAINMENT_INL_H
#else
#define BEVOPS_OPS_BOXES_COMMON_CONTAINMENT_INL_H
#endif

#include "ops/boxes/common/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {

#include "ops/boxes/common/containment.inc"

// -1 for the lanes that lie within the box's sides, and 1 for the rest.
HWY_NOINLINE inline void place_in_double(const BoxLanes& box, const float* x, const float* y,
                                         float* signs) {
  for_each_half([&](auto d, int64_t lane) HWY_ATTR {
    const auto beyond = beyond_sides(box.box(d), load_as(d, x + lane), load_as(d, y + lane));
    store_as(hn::IfThenElse(hn::Zero(d) > beyond, hn::Set(d, -1), hn::Set(d, 1)), d, signs + lane);
  });
}

// Two comparisons, since masks are slower than arithmetic.
template <class V>
HWY_INLINE auto is_within(const BoxBounds<V>& bounds, V x, V y) {
  return hn::And(hn::Clamp(x, bounds.low_x, bounds.high_x) == x,
                 hn::Clamp(y, bounds.low_y, bounds.high_y) == y);
}

// Calls visit(first, inside) for the vectors of points that come near the box. A point's x, y and z
// are `pitch` apart, and spare lanes have NaN for x.
template <class Real, class Visit>
HWY_INLINE void for_each_vector_near(const BoxLanes& lanes,
                                     const BoxBounds<hn::Vec<hn::ScalableTag<Real>>> bounds,
                                     const Real* points, int64_t pitch, Range range, Visit visit) {
  const hn::ScalableTag<Real> d;
  for (int64_t i = range.begin; i < range.end; i += kLanes<decltype(d)>) {
    const auto x = hn::LoadU(d, points + i);
    const auto y = hn::LoadU(d, points + pitch + i);
    auto near = is_within(bounds, x, y);
    if (HWY_LIKELY(hn::AllFalse(d, near))) continue;
    near = hn::And(near, is_between_faces(lanes.height(d), hn::LoadU(d, points + (2 * pitch) + i)));
    const auto box = lanes.box(d);
    auto beyond = beyond_sides(box, x, y);
    if constexpr (std::is_same_v<Real, float>) {
      if (HWY_UNLIKELY(!hn::AllFalse(d, hn::AndNot(is_clear_of_sides(box, beyond), near)))) {
        float signs[kLanes<decltype(d)>];
        place_in_double(BoxLanes(lanes), points + i, points + pitch + i, signs);
        beyond = hn::LoadU(d, signs);
      }
    }
    visit(i, hn::And(near, hn::Zero(d) > beyond));
  }
}

}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

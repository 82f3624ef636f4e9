// Loads vectors of boxes from a tile, and brings in the maths that measures them.
#if defined(BEVOPS_OPS_BOXES_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BEVOPS_OPS_BOXES_TILE_INL_H
#undef BEVOPS_OPS_BOXES_TILE_INL_H
#else
#define BEVOPS_OPS_BOXES_TILE_INL_H
#endif

#include <limits>

#include "bevops/boxes_overlap_bev.h"
#include "cpu/convert-inl.h"
#include "ops/boxes/common/tile.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {

using rotated::BoxReading;
using rotated::BoxTile;

#include "ops/boxes/common/box.inc"
#include "ops/boxes/common/geometry.inc"

// The boxes of a tile from `index` on, or that one box in every lane.
struct BoxLanes {
  template <class D>
  HWY_INLINE Box<hn::Vec<D>> box(D d) const {
    return repeated ? load_box<true>(d) : load_box<false>(d);
  }

  template <class D>
  HWY_INLINE BoxHeight<hn::Vec<D>> height(D d) const {
    using Real = hn::TFromD<D>;
    const auto field = [&](int i) HWY_ATTR {
      if (i >= BoxTile::kHeightFields<Real>) return hn::Zero(d);
      const Real* const first = tile.heights<Real>() + (i * tile.pitch) + index;
      return repeated ? hn::Set(d, *first) : hn::LoadU(d, first);
    };
    return {field(0), field(1), field(2), field(3)};
  }

  HWY_INLINE BoxLanes advanced(int64_t lanes) const {
    return {tile, repeated ? index : index + lanes, repeated};
  }

  template <bool kRepeated, class D>
  HWY_INLINE Box<hn::Vec<D>> load_box(D d) const {
    using Real = hn::TFromD<D>;
    const auto field = [&](int i) HWY_ATTR {
      if (i >= BoxTile::kBoxFields<Real>) return hn::Zero(d);
      const Real* const first = tile.boxes<Real>() + (i * tile.pitch) + index;
      return kRepeated ? hn::Set(d, *first) : hn::LoadU(d, first);
    };
    return {field(0), field(1), field(2), field(3), field(4),
            field(5), field(6), field(7), field(8)};
  }

  BoxTile tile;
  int64_t index = 0;
  bool repeated = false;
};

struct PairLanes {
  template <class D>
  HWY_INLINE BoxPair<hn::Vec<D>> load(D d) const {
    auto pair = flat_pair(a.box(d), b.box(d));
    pair.solid = solid;
    if (solid) pair.depths = depths_of(a.height(d), b.height(d));
    return pair;
  }

  HWY_INLINE PairLanes advanced(int64_t lanes) const {
    return {a.advanced(lanes), b.advanced(lanes), solid};
  }

  BoxLanes a;
  BoxLanes b;
  bool solid = false;
};

// Calls work(d, first lane) for each of the two vectors of doubles that match one of floats.
template <class Work>
HWY_INLINE void for_each_half(Work work) {
  const hn::ScalableTag<double> d;
#pragma GCC unroll 1
  for (int64_t lane = 0; lane < 2 * kLanes<decltype(d)>; lane += kLanes<decltype(d)>) work(d, lane);
}

// The rows whose columns start at `first`, `pitch` apart.
template <class D, class T>
HWY_INLINE BoxRow<hn::Vec<D>> load_box_rows(D d, const BoxReading& reading, const T* first,
                                            int64_t pitch) {
  BoxRow<hn::Vec<D>> row;
  BEVOPS_UNROLL
  for (int field = 0; field < rotated::kFields; ++field) {
    row.at[field] =
        reading.uses(field) ? load_as(d, first + (reading.column_of(field) * pitch)) : hn::Zero(d);
  }
  return row;
}

}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

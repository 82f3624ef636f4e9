#include "ops/boxes/common/tile.h"

#include <algorithm>

#include "core/views/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/boxes/common/tile.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "ops/boxes/common/columns-inl.h"
#include "ops/boxes/common/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {
namespace {

#include "ops/boxes/common/read.inc"

constexpr int64_t kRowsPerPass = 128;

using Doubles = hn::ScalableTag<double>;

template <int kCount, class V, size_t kGiven>
HWY_INLINE void store_fields(const V (&fields)[kGiven], Lane<V>* first, int64_t pitch) {
  BEVOPS_UNROLL
  for (int i = 0; i < kCount; ++i) hn::StoreU(fields[i], hn::DFromV<V>(), first + (i * pitch));
}

template <class V>
HWY_INLINE void store(const Box<V>& box, BoxTile tile, int64_t index) {
  const V fields[] = {box.x,   box.y,   box.radius, box.half_width, box.half_height,
                      box.cos, box.sin, box.x_rest, box.y_rest};
  store_fields<BoxTile::kBoxFields<Lane<V>>>(fields, tile.boxes<Lane<V>>() + index, tile.pitch);
}

template <class V>
HWY_INLINE void store(const BoxHeight<V>& height, BoxTile tile, int64_t index) {
  const V fields[] = {height.bottom, height.top, height.bottom_rest, height.top_rest};
  store_fields<BoxTile::kHeightFields<Lane<V>>>(fields, tile.heights<Lane<V>>() + index,
                                                tile.pitch);
}

HWY_INLINE hn::Vec<Doubles> plain_angles(hn::Vec<Doubles> angles, bool degrees) {
  const Doubles d;
  if (HWY_LIKELY(hn::AllFalse(d, hn::Abs(angles) > hn::Set(d, rotated::kLargestPlainAngle)))) {
    return angles;
  }
  double lanes[kLanes<Doubles>];
  hn::StoreU(angles, d, lanes);
  for (double& angle : lanes) angle = rotated::within_plain_angles(angle, degrees);
  return hn::LoadU(d, lanes);
}

template <class Given>
HWY_FLATTEN void prepare_from(ConstMatrix rows, int64_t count, const BoxReading reading,
                              BoxTile tile) {
  const Doubles d;
  const auto narrow = [](auto v) HWY_ATTR { return hn::DemoteTo(hn::Rebind<float, Doubles>(), v); };
  const auto widen = [](auto v) HWY_ATTR { return hn::PromoteTo(Doubles(), v); };
  HWY_ALIGN Given numbers[rotated::kFields * kRowsPerPass];
  for (int64_t first = 0; first < count; first += kRowsPerPass) {
    const int64_t size = std::min(kRowsPerPass, count - first);
    const int64_t padded = round_up(size, kMaxLanes);
    split_columns(rows.from(first), {size, reading.columns}, numbers, kRowsPerPass);
    for (int i = 0; i < reading.columns && size < padded; ++i) {
      Given* const column = numbers + (i * kRowsPerPass);
      std::fill(column + size, column + padded, column[size - 1]);
    }
    for (int64_t i = 0; i < padded; i += kLanes<Doubles>) {
      auto row = load_box_rows(d, reading, numbers + i, kRowsPerPass);
      row.at[rotated::kAngle] = plain_angles(row.at[rotated::kAngle], reading.degrees);
      const auto box = read_box(reading, row);
      store(box, tile, first + i);
      store(to_float_box(box, narrow, widen), tile, first + i);
      if (!reading.solid) continue;
      const auto height = read_height(reading, row);
      store(height, tile, first + i);
      store(to_float_height(height, narrow, widen), tile, first + i);
    }
  }
}

void prepare(ConstMatrix rows, int64_t count, const BoxReading& reading, BoxTile tile) {
  with_real_type(rows.dtype,
                 [&]<class Given>() { prepare_from<Given>(rows, count, reading, tile); });
}

}  // namespace
}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bevops {

HWY_EXPORT(prepare);

void rotated::prepare_tile(ConstMatrix rows, int64_t count, const BoxReading& reading,
                           BoxTile tile) {
  HWY_DYNAMIC_DISPATCH(prepare)(rows, count, reading, tile);
}

}  // namespace bevops
#endif

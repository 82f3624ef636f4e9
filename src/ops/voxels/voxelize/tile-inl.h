// The cells of up to a tile of points, on the CPU.
#if defined(BEVOPS_OPS_VOXELIZE_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BEVOPS_OPS_VOXELIZE_TILE_INL_H
#undef BEVOPS_OPS_VOXELIZE_TILE_INL_H
#else
#define BEVOPS_OPS_VOXELIZE_TILE_INL_H
#endif

#include <algorithm>
#include <bit>
#include <optional>

#include "core/views/layout.h"
#include "cpu/compress-inl.h"
#include "cpu/convert-inl.h"
#include "cpu/lanes.h"
#include "cpu/matrix.h"
#include "ops/voxels/voxelize/cpu_plan.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {

#include "ops/voxels/voxelize/cell.inc"

template <class Real>
class CellTile {
  using D = hn::ScalableTag<Real>;
  using V = hn::Vec<D>;
  static constexpr int kAxes = voxels::kAxes;
  static constexpr int64_t kPitch = voxels::kTilePoints + kMaxLanes;

 public:
  CellTile(const ArrayView& points, Range range, const voxels::Grid<Real>& grid)
      : grid_(grid), first_(range.begin), size_(range.size()) {
    const ConstMatrix rows = rows_of(points).from(first_);
    const Matrix columns = matrix_of(&columns_[0][0], 1, kPitch);
    // Rows are transposed in vectors if a fourth number follows them, be it the next row's.
    int64_t whole = 0;
    if (points.dtype == dtype_of<Real>() && rows.column_stride == 1) {
      if (rows.row_stride == kAxes) whole = size_ - 1;
      if (points.shape[1] > kAxes) whole = size_;
    }
    if (whole > 0) bevops::store_rows(rows, columns, {whole, kAxes});
    if (whole < size_)
      bevops::copy_matrix(rows.from(whole), columns.from(whole), {size_ - whole, kAxes});
    for (int axis = 0; axis < kAxes; ++axis) hn::StoreU(hn::NaN(D()), D(), columns_[axis] + size_);
  }

  // Rows of (z, y, x), after the scene if there is one.
  HWY_FLATTEN void write_coords(std::optional<int32_t> scene, int32_t* coords) const {
    const hn::Rebind<int32_t, D> di;
    const auto grid = grid_;  // a copy, which the compiler knows that no store changes
    [[maybe_unused]] const bool is_small = std::ranges::max(grid.last) < 0x1p22;
    const int64_t width = scene ? kAxes + 1 : kAxes;
    for (int64_t i = 0; i < size_; i += kLanes<D>) {
      V at[kAxes];
      const auto inside = cells(grid, i, at);
      const auto narrow = [&](V v) HWY_ATTR {
        v = hn::IfThenElse(inside, v, splat<V>(-1));
        if constexpr (sizeof(Real) == 4) {
          return is_small ? to_integers(v) : hn::ConvertTo(di, v);
        } else {
          return hn::DemoteTo(di, v);
        }
      };
      int32_t last[(kAxes + 1) * kLanes<D>];
      const bool is_whole = i + kLanes<D> <= size_;
      int32_t* const to = is_whole ? coords + (i * width) : last;
      const auto x = narrow(at[0]);
      if (scene) {
        const auto id = hn::Or(hn::Set(di, *scene), hn::BroadcastSignBit(x));
        hn::StoreInterleaved4(id, narrow(at[2]), narrow(at[1]), x, di, to);
      } else {
        hn::StoreInterleaved3(narrow(at[2]), narrow(at[1]), x, di, to);
      }
      if (!is_whole) std::copy_n(last, (size_ - i) * width, coords + (i * width));
    }
  }

  // Lists the points that are in the grid, and returns their number. It uses the tile up.
  HWY_FLATTEN int64_t write_keys(const voxels::KeyLayout& layout, uint64_t* keys,
                                 int32_t* indices) {
    const hn::RebindToSigned<D> di;
    const auto grid = grid_;
    int64_t count = 0;
    for (int64_t i = 0; i < size_; i += kLanes<D>) {
      V at[kAxes];
      const Compressor compressor(D(), cells(grid, i, at));
      for (int axis = 0; axis < kAxes; ++axis) compressor.store(at[axis], columns_[axis] + count);
      count += compressor.store(
          hn::BitCast(D(), hn::Iota(di, 0) + splat<hn::Vec<decltype(di)>>(first_ + i)),
          columns_[kAxes] + count);
    }
    const hn::ScalableTag<double> wide;
    const hn::RebindToUnsigned<decltype(wide)> du;
    for (int64_t i = 0; i < count; i += kLanes<decltype(wide)>) {
      auto key = hn::Zero(du);
      for (int axis = 0; axis < kAxes; ++axis) {
        const auto cell = hn::BitCast(du, to_integers(load_as(wide, columns_[axis] + i)));
        key = hn::Or(key, hn::ShiftLeftSame(cell, layout.first_bit[axis]));
      }
      store_first(key, count - i, keys + i);
    }
    for (int64_t i = 0; i < count; ++i)
      indices[i] = static_cast<int32_t>(std::bit_cast<RowIndex<Real>>(columns_[kAxes][i]));
    return count;
  }

 private:
  HWY_INLINE hn::Mask<D> cells(const voxels::Grid<Real>& grid, int64_t i, V (&at)[kAxes]) const {
    for (int axis = 0; axis < kAxes; ++axis) at[axis] = hn::Load(D(), columns_[axis] + i);
    return move_to_cell(at, grid);
  }

  HWY_ALIGN Real columns_[kAxes + 1][kPitch];
  voxels::Grid<Real> grid_;
  int64_t first_;
  int64_t size_;
};

}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

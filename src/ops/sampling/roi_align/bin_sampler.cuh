// RoIAlign's taps, for the sampling engine on CUDA. Each box is an image, and each bin a sample.
#pragma once

#include "ops/sampling/common/interpolation.h"
#include "ops/sampling/common/kernels.cuh"
#include "ops/sampling/roi_align/prepare.cuh"

namespace bevops::gpu {

template <class Real>
struct BinSampler {
  const roi::BoxGrid<Real>* grids;
  const int64_t* images;
  int64_t size[2];
  Divisor bins_per_line;

  struct Box {
    const roi::BoxGrid<Real>& grid;
    int64_t source;
  };

  struct List {
    static constexpr int kTaps = kTapsPerPoint;
    static constexpr int kResidentBlocks = 2;

    const BinSampler& sampler;
    const roi::BoxGrid<Real>& box;
    Divisor::Result bin;
    int64_t count;

    BEVOPS_LANEWISE Taps<Real, kTaps> at(int64_t index) const {
      const auto position = [&](int axis, int64_t own_bin, int64_t i) {
        const roi::GridAxis<Real>& side = box.axes[axis];
        return side.position(own_bin, side.first_in_window(own_bin) + static_cast<Real>(i));
      };
      const int64_t line = index / box.axes[roi::kX].window;
      const BoxPoint<Real> point(
          box, sampler.size, position(roi::kY, bin.quotient, line),
          position(roi::kX, bin.remainder, index - (line * box.axes[roi::kX].window)));
      using Index = RowIndex<Real>;
      Taps<Real, kTaps> taps;
      BEVOPS_UNROLL
      for (int tap = 0; tap < kTaps; ++tap) {
        const auto y = static_cast<Index>(point.y.pixel[tap / 2]);
        const auto x = static_cast<Index>(point.x.pixel[tap % 2]);
        taps.rows.at[tap] =
            (y | x) < 0 ? Index{kOutside} : (y * static_cast<Index>(sampler.size[roi::kX])) + x;
        taps.weights.at[tap] = point.weight(tap);
      }
      return taps;
    }
  };

  BEVOPS_LANEWISE Box in(int64_t box) const { return {grids[box], images[box]}; }
  BEVOPS_LANEWISE List locate(const Box& box, int64_t bin) const {
    return {*this, box.grid, bins_per_line.divide(bin), box.grid.points_per_bin()};
  }
};

}  // namespace bevops::gpu

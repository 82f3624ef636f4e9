// RoIAlign's gradient on CUDA. A warp owns a pixel and looks for the samples that read it, so there
// are no atomics.
#pragma once

#include "cuda/channels.cuh"
#include "cuda/group_by.h"
#include "cuda/image_finder.cuh"
#include "cuda/warp.cuh"
#include "ops/sampling/common/interpolation.h"
#include "ops/sampling/roi_align/prepare.cuh"

namespace bevops::gpu {

template <class Real>
struct FindPixelGrads {
  using Channels = SpacedChannels<Real, 4>;
  static constexpr int kChannelsPerWarp = Channels::kSize * kWarpSize;

  Channels channels;
  Divisor passes, pixels, width;
  int64_t images;
  int64_t size[2];
  int64_t bins[2];
  Groups boxes;  // of each image
  const roi::BoxGrid<Real>* grids;
  const Pack<float, 4>* bounds;
  ConstImageFinder grad;
  ImageFinder output;

  // Along one side of a box, counted through all its bins.
  struct Candidates {
    double first;
    int64_t count;
  };

  // The samples within a pixel of (y, x), and a few more.
  BEVOPS_LANEWISE Candidates near(const roi::BoxGrid<Real>& box, int axis, double y,
                                  double x) const {
    const roi::GridAxis<Real>& side = box.axes[axis];
    const double all = side.samples * static_cast<double>(bins[axis]);
    if (side.bin_size == 0) return {0, static_cast<int64_t>(all)};
    const double rate = side.samples / double{side.bin_size};
    const double rounding =
        (Abs(side.start) + Abs(side.bin_size * static_cast<double>(bins[axis])) + y + x +
         Abs(box.origin[roi::kY]) + Abs(box.origin[roi::kX])) *
        (8 * std::numeric_limits<Real>::epsilon());
    const double reach = (Abs(box.cos) + Abs(box.sin) + Min(rounding, 2.0)) * Abs(rate);
    const double middle = ((box.along(axis, y, x) - side.start) * rate) - 0.5;
    const double first = Max(Ceil(middle - reach), 0.0);
    const double last = Min(Floor(middle + reach), all - 1);
    return {first, static_cast<int64_t>(Max(Min(last - first, 2 * reach) + 1, 0.0))};
  }

  struct Term {
    int64_t bin;
    Real weight;
    bool reads;
  };

  BEVOPS_LANEWISE Term term_of(const roi::BoxGrid<Real>& box, const double (&sample)[2], Real y,
                               Real x) const {
    int64_t bin[2];
    Real position[2];
    BEVOPS_UNROLL
    for (int axis = roi::kY; axis <= roi::kX; ++axis) {
      const roi::GridAxis<Real>& side = box.axes[axis];
      const double whole =
          Min(Floor(sample[axis] / side.samples), static_cast<double>(bins[axis] - 1));
      bin[axis] = static_cast<int64_t>(whole);
      position[axis] =
          side.position(bin[axis], static_cast<Real>(sample[axis] - (whole * side.samples)));
    }
    const BoxPoint<Real> point(box, size, position[roi::kY], position[roi::kX]);
    Term term{(bin[roi::kY] * bins[roi::kX]) + bin[roi::kX], 0, false};
    BEVOPS_UNROLL
    for (int tap = 0; tap < kTapsPerPoint; ++tap) {
      if (point.y.pixel[tap / 2] != y || point.x.pixel[tap % 2] != x) continue;
      term.weight += point.weight(tap);
      term.reads = true;
    }
    return term;
  }

  BEVOPS_LANEWISE void add_box(int64_t number, Real y, Real x, int64_t channel,
                               double (&totals)[Channels::kSize]) const {
    const roi::BoxGrid<Real>& box = grids[number];
    const Candidates lines = near(box, roi::kY, y, x);
    const Candidates columns = near(box, roi::kX, y, x);
    const ConstMatrix of_bins = grad[number];
    const int64_t count = lines.count * columns.count;
    for (int64_t first = 0; first < count; first += kWarpSize) {
      const int64_t i = std::min<int64_t>(first + (thread_in_block() % kWarpSize), count);
      const int64_t line = i / columns.count;
      const Term term = term_of(box,
                                {lines.first + static_cast<double>(line),
                                 columns.first + static_cast<double>(i - (line * columns.count))},
                                y, x);
      typename Channels::Values sum = {};
      for_each_voter(i < count && term.reads, [&](int lane) {
        const Real weight = __shfl_sync(kWholeWarp, term.weight, lane);
        const int64_t bin = __shfl_sync(kWholeWarp, term.bin, lane);
        if (channel < channels.count)
          add_scaled(sum, weight, channels.load_row(of_bins, bin, channel));
      });
      BEVOPS_UNROLL
      for (int c = 0; c < Channels::kSize; ++c) totals[c] += sum.at[c];
    }
  }

  __device__ void operator()(int64_t block) const {
    const Team warp(block, kWarpShift);
    const Divisor::Result by_pixel = pixels.divide(warp.item);
    const Divisor::Result by_pass = passes.divide(by_pixel.quotient);
    const int64_t image = by_pass.quotient;
    if (image >= images) return;
    const Divisor::Result place = width.divide(by_pixel.remainder);
    const auto y = static_cast<Real>(place.quotient);
    const auto x = static_cast<Real>(place.remainder);
    const int64_t channel = (by_pass.remainder * kChannelsPerWarp) + warp.lane;

    double totals[Channels::kSize] = {};
    const int64_t end = boxes.starts[image + 1];
    for (int64_t first = boxes.starts[image]; first < end; first += kWarpSize) {
      const uint32_t own = boxes.item_at(std::min(first + warp.lane, end - 1));
      const auto [low_y, low_x, high_y, high_x] = bounds[own].at;
      for_each_voter(
          first + warp.lane < end && y >= low_y && y <= high_y && x >= low_x && x <= high_x,
          [&](int lane) { add_box(__shfl_sync(kWholeWarp, own, lane), y, x, channel, totals); });
    }
    typename Channels::Values sums;
    BEVOPS_UNROLL
    for (int c = 0; c < Channels::kSize; ++c) sums.at[c] = static_cast<Real>(totals[c]);
    if (channel < channels.count)
      channels.store_row(output[image], by_pixel.remainder, channel, sums);
  }
};

}  // namespace bevops::gpu

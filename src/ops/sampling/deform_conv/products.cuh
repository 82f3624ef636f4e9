// The three tiled products of deform_conv2d. Two of them sample their columns as they go.
#pragma once

#include "cuda/gemm.cuh"
#include "ops/sampling/deform_conv/sampler.cuh"

namespace bevops::gpu {

// The sizes and arrays that all of them read.
struct ConvOperands {
  ConvOperands(const deform_conv::ConvProblem& conv, const deform_conv::Operands& operands)
      : pixels(conv.outputs()),
        taps(conv.taps()),
        group_channels(conv.group_channels),
        group_outputs(conv.group_outputs),
        offset_groups(conv.offset_groups),
        view_channels(conv.view_channels),
        groups(conv.groups),
        pixel_tiles(tiles_in(conv.outputs())),
        input(operands.input),
        grad(operands.grad),
        weights(operands.weights) {}

  // The channels of a group that the same offsets move, from `first` on.
  BEVOPS_LANEWISE Range run_from(int64_t first, int64_t group) const {
    const int64_t left = view_channels.size() - view_channels.divide(first).remainder;
    return {first, std::min(first + left, (group + 1) * group_channels)};
  }

  int64_t pixels, taps, group_channels, group_outputs, offset_groups;
  Divisor view_channels, groups, pixel_tiles;
  ConstImageFinder input, grad, weights;
};

// A block's tile of pixels by channels of one group of one image.
struct PixelTile {
  BEVOPS_LANEWISE PixelTile(const ConvOperands& conv, const Divisor& column_tiles, int64_t block) {
    const Divisor::Result by_column = column_tiles.divide(block);
    const Divisor::Result by_group = conv.groups.divide(by_column.quotient);
    const Divisor::Result by_pixel = conv.pixel_tiles.divide(by_group.quotient);
    image = by_pixel.quotient;
    group = by_group.remainder;
    first = {by_pixel.remainder * kProductSide, by_column.remainder * kProductSide};
  }

  // `size` is that of a group's whole matrix.
  template <class Real>
  BEVOPS_LANEWISE void store_sums(ProductSums<Real>& sums, Extent size, const Matrix& to,
                                  const ConstMatrix& bias = {}) const {
    sums.for_each([&](int i, int j, Real sum) {
      const int64_t pixel = first.rows + sums.first_row() + i;
      const int64_t column = first.columns + sums.first_column() + j;
      if (pixel >= size.rows || column >= size.columns) return;
      const int64_t channel = (group * size.columns) + column;
      store(to, pixel, channel, bias.data != nullptr ? sum + load<Real>(bias, 0, channel) : sum);
    });
  }

  int64_t image, group;
  Extent first;
};

// A block's shared memory.
template <class Real>
struct SampledSlices {
  // The taps of kProductSide pixels. Those past the last read nothing.
  BEVOPS_LANEWISE void list(const ConvOperands& conv, const MovedTaps<Real>& moved, int64_t image,
                            int64_t channel, int64_t tap, int64_t first_pixel) {
    if (const int i = thread_in_block(); i < kProductSide) {
      const int64_t view =
          (image * conv.offset_groups) + conv.view_channels.divide(channel).quotient;
      taps[i] = {{kOutside, kOutside, kOutside, kOutside}, {}};
      if (first_pixel + i < conv.pixels)
        taps[i] = taps_of<Real>(moved.point(moved.in(view), tap, first_pixel + i));
    }
    __syncthreads();
  }

  BEVOPS_LANEWISE Real sample(const ConstMatrix& image, int pixel, int64_t channel) const {
    const Taps<Real, kQuad> own = taps[pixel];
    const auto values = SpacedChannels<Real, 1>{channel + 1, 1}.load_rows(image, own.rows, channel);
    Real sum = 0;
    BEVOPS_UNROLL
    for (int i = 0; i < kQuad; ++i) sum = MulAdd(own.weights.at[i], values.at[i].at[0], sum);
    return sum;
  }

  ProductSlices<Real> slices;
  Taps<Real, kQuad> taps[kProductSide];
};

template <class Real>
struct Convolve {
  using Shared = SampledSlices<Real>;

  ConvOperands conv;
  MovedTaps<Real> moved;
  Divisor column_tiles;
  ConstMatrix bias;
  ImageFinder output;

  BEVOPS_LANEWISE void add_run(Shared& shared, const PixelTile& tile, int64_t tap, Range channels,
                               ProductSums<Real>& sums) const {
    const ConstMatrix image = conv.input[tile.image];
    const ConstMatrix weight = conv.weights[tap];
    shared.list(conv, moved, tile.image, channels.begin, tap, tile.first.rows);
    for (int64_t first = channels.begin; first < channels.end; first += kProductDepth) {
      shared.slices.fill(shared.slices.left, image.column_stride == 1, [&](int k, int i) {
        return first + k < channels.end ? shared.sample(image, i, first + k) : 0;
      });
      shared.slices.fill(shared.slices.right, true, [&](int k, int i) {
        const int64_t column = tile.first.columns + i;
        if (first + k >= channels.end || column >= conv.group_outputs) return Real{0};
        return load<Real>(weight, first + k - (tile.group * conv.group_channels),
                          (tile.group * conv.group_outputs) + column);
      });
      sums.add(shared.slices);
    }
  }

  __device__ void operator()(int64_t block) const {
    const PixelTile tile(conv, column_tiles, block);
    ProductSums<Real> sums;
    for (int64_t first = tile.group * conv.group_channels;
         first < (tile.group + 1) * conv.group_channels;) {
      const Range channels = conv.run_from(first, tile.group);
      for (int64_t tap = 0; tap < conv.taps; ++tap)
        add_run(*shared_memory<Shared>(), tile, tap, channels, sums);
      first = channels.end;
    }
    tile.store_sums(sums, {conv.pixels, conv.group_outputs}, output[tile.image], bias);
  }
};

// The gradient of one tap's columns.
template <class Real>
struct FindColumnGrads {
  using Shared = ProductSlices<Real>;

  ConvOperands conv;
  Divisor column_tiles;
  int64_t tap;
  ImageFinder columns;

  __device__ void operator()(int64_t block) const {
    Shared& slices = *shared_memory<Shared>();
    const PixelTile tile(conv, column_tiles, block);
    const ConstMatrix grad = conv.grad[tile.image];
    const ConstMatrix weight = conv.weights[tap];
    const int64_t end = (tile.group + 1) * conv.group_outputs;
    ProductSums<Real> sums;
    for (int64_t first = end - conv.group_outputs; first < end; first += kProductDepth) {
      slices.fill(slices.left, grad.column_stride == 1, [&](int k, int i) {
        const bool inside = first + k < end && tile.first.rows + i < conv.pixels;
        return inside ? load<Real>(grad, tile.first.rows + i, first + k) : 0;
      });
      slices.fill(slices.right, false, [&](int k, int i) {
        const bool inside = first + k < end && tile.first.columns + i < conv.group_channels;
        return inside ? load<Real>(weight, tile.first.columns + i, first + k) : 0;
      });
      sums.add(slices);
    }
    tile.store_sums(sums, {conv.pixels, conv.group_channels}, columns[tile.image]);
  }
};

// A block owns a tile of one tap's weights, within one run of channels, for one part of the tiles
// of pixels.
template <class Real>
struct FindWeightGrads {
  using Shared = SampledSlices<Real>;

  ConvOperands conv;
  MovedTaps<Real> moved;
  Divisor output_tiles, tiles_per_run, runs_per_group, taps;
  int64_t tiles_per_part, tiles;
  Real* sums;  // [parts,Cout,C/groups,taps]

  BEVOPS_LANEWISE void add_tile(int64_t tile, int64_t tap, Range outputs, Range channels,
                                ProductSums<Real>& totals) const {
    Shared& shared = *shared_memory<Shared>();
    const Divisor::Result place = conv.pixel_tiles.divide(tile);
    const ConstMatrix image = conv.input[place.quotient];
    const ConstMatrix grad = conv.grad[place.quotient];
    const int64_t first = place.remainder * kProductSide;
    shared.list(conv, moved, place.quotient, channels.begin, tap, first);
    ProductSums<Real> own;
    BEVOPS_NO_UNROLL
    for (int done = 0; done < kProductSide; done += kProductDepth) {
      shared.slices.fill(shared.slices.left, grad.column_stride != 1, [&](int k, int i) {
        const bool inside = first + done + k < conv.pixels && outputs.begin + i < outputs.end;
        return inside ? load<Real>(grad, first + done + k, outputs.begin + i) : 0;
      });
      shared.slices.fill(shared.slices.right, image.column_stride != 1, [&](int k, int i) {
        return channels.begin + i < channels.end
                   ? shared.sample(image, done + k, channels.begin + i)
                   : 0;
      });
      own.add(shared.slices);
    }
    totals.add(own);
  }

  __device__ void operator()(int64_t block) const {
    const Divisor::Result by_output = output_tiles.divide(block);
    const Divisor::Result by_tile = tiles_per_run.divide(by_output.quotient);
    const Divisor::Result by_run = runs_per_group.divide(by_tile.quotient);
    const Divisor::Result by_group = conv.groups.divide(by_run.quotient);
    const Divisor::Result by_tap = taps.divide(by_group.quotient);
    const int64_t group = by_group.remainder;
    const int64_t part = by_tap.quotient;
    const int64_t lowest = group * conv.group_channels;
    const int64_t view = conv.view_channels.divide(lowest).quotient + by_run.remainder;
    Range channels = conv.run_from(std::max(lowest, view * conv.view_channels.size()), group);
    channels.begin += by_tile.remainder * kProductSide;
    if (channels.begin >= channels.end) return;
    const Range outputs{(group * conv.group_outputs) + (by_output.remainder * kProductSide),
                        (group + 1) * conv.group_outputs};

    ProductSums<Real> totals;
    for (int64_t tile = part * tiles_per_part; tile < std::min((part + 1) * tiles_per_part, tiles);
         ++tile)
      add_tile(tile, by_tap.remainder, outputs, channels, totals);
    totals.for_each([&](int i, int j, Real total) {
      const int64_t output = outputs.begin + totals.first_row() + i;
      const int64_t channel = channels.begin + totals.first_column() + j;
      if (output >= outputs.end || channel >= channels.end) return;
      const int64_t row = (part * conv.groups.size() * conv.group_outputs) + output;
      sums[(((row * conv.group_channels) + channel - lowest) * conv.taps) + by_tap.remainder] =
          total;
    });
  }
};

}  // namespace bevops::gpu

// How one thread reads and writes its share of a row of channels. There are two forms, with the
// same functions: aligned packs of a known type, and channels of any type and stride.
#pragma once

#include <bit>

#include "core/dispatch.h"
#include "cuda/elements.cuh"
#include "ops/sampling/cuda_plan.h"

namespace bevops::gpu {

// A thread's channels lie `spacing` apart. Those past the last read as 0.
template <class RealType, int kCount = pack_size(sizeof(RealType))>
struct SpacedChannels {
  using Real = RealType;
  static constexpr bool kIsPacked = false;
  static constexpr int kSize = kCount;
  using Values = Pack<Real, kSize>;

  int64_t count;
  int spacing;

  static BEVOPS_LANEWISE int first_of(int lane) { return lane; }

  // Calls visit(i, address) for each of the thread's channels, in the row of `matrix` at `start`.
  template <class T, class Byte, class Visit>
  BEVOPS_LANEWISE void for_each(T* start, const BasicMatrix<Byte>& matrix, int64_t channel,
                                Visit visit) const {
    const auto left = static_cast<int>(std::min<int64_t>(count - channel, kSize * spacing));
    T* const first = row_from(start, channel, matrix.column_stride);
    BEVOPS_UNROLL
    for (int i = 0; i < kSize; ++i) {
      if (i == 0 || i * spacing < left)
        visit(i, row_from(first, i * spacing, matrix.column_stride));
    }
  }

  template <class Index, int kRows>
  BEVOPS_LANEWISE Pack<Values, kRows> load_pixels(const ConstMatrix& features,
                                                  const Pack<Index, kRows>& rows,
                                                  int64_t channel) const {
    return with_float_data(features, [&]<class T>(const T* data) {
      Held<T> given[kSize][kRows] = {};
      for_each(data, features, channel, [&](int i, const T* plane) {
        BEVOPS_UNROLL
        for (int tap = 0; tap < kRows; ++tap) {
          if (rows.at[tap] != kOutside)
            given[i][tap] = hold(*row_from(plane, rows.at[tap], features.row_stride));
        }
      });
      Pack<Values, kRows> pixels;
      BEVOPS_UNROLL
      for (int i = 0; i < kSize * kRows; ++i)
        assign(pixels.at[i % kRows].at[i / kRows], released<T>(given[i / kRows][i % kRows]));
      return pixels;
    });
  }

  BEVOPS_LANEWISE Values load_sample(const ConstMatrix& values, int64_t sample,
                                     int64_t channel) const {
    return load_pixels(values, Pack<int64_t, 1>{sample}, channel).at[0];
  }

  template <class T>
  BEVOPS_LANEWISE void store_as(T* data, const Matrix& output, int64_t sample, int64_t channel,
                                const Values& values) const {
    for_each(row_from(data, sample, output.row_stride), output, channel,
             [&](int i, T* at) { assign(*at, values.at[i]); });
  }

  BEVOPS_LANEWISE void store_sample(const Matrix& output, int64_t sample, int64_t channel,
                                    const Values& values) const {
    with_float_data(output, [&](auto* data) { store_as(data, output, sample, channel, values); });
  }

  template <class Index>
  BEVOPS_LANEWISE void add_to_pixel(const Matrix& sums, Index row, int64_t channel,
                                    const Values& values) const {
    for_each(row_from(data_as<Real>(sums), row, sums.row_stride), sums, channel,
             [&](int i, Real* at) { atomicAdd(at, values.at[i]); });
  }
};

template <class T, int kCount>
struct PackedChannels {
  using Real = std::conditional_t<sizeof(T) == 8, double, float>;
  static constexpr bool kIsPacked = true;
  static constexpr int kSize = kCount;
  using Values = Pack<Real, kSize>;
  // Whole words, so that the compiler does not take a pack of halves apart to load it.
  using Words = Pack<uint32_t, sizeof(T) * kSize / 4>;

  int64_t count;
  // Whether the output, or its gradient, is also made of whole aligned packs of T.
  bool samples_in_packs;

  static BEVOPS_LANEWISE int first_of(int lane) { return lane * kSize; }

  static BEVOPS_LANEWISE Values widened(Words words) {
    return convert_pack<Real>(std::bit_cast<Pack<T, kSize>>(words));
  }

  template <class Index, int kRows>
  BEVOPS_LANEWISE Pack<Values, kRows> load_pixels(const ConstMatrix& features,
                                                  const Pack<Index, kRows>& rows,
                                                  int64_t channel) const {
    const T* const first = data_as<T>(features) + channel;
    Pack<Values, kRows> pixels;
    BEVOPS_UNROLL
    for (int tap = 0; tap < kRows; ++tap) {
      Words words = {};
      if (rows.at[tap] != kOutside)
        words = *reinterpret_cast<const Words*>(row_from(first, rows.at[tap], features.row_stride));
      pixels.at[tap] = widened(words);
    }
    return pixels;
  }

  BEVOPS_LANEWISE SpacedChannels<Real, kSize> singly() const { return {count, 1}; }

  BEVOPS_LANEWISE Values load_sample(const ConstMatrix& values, int64_t sample,
                                     int64_t channel) const {
    if (!samples_in_packs) return singly().load_sample(values, sample, channel);
    return widened(*reinterpret_cast<const Words*>(data_as<T>(values) +
                                                   (sample * values.row_stride) + channel));
  }

  // The output has the features' type.
  BEVOPS_LANEWISE void store_sample(const Matrix& output, int64_t sample, int64_t channel,
                                    const Values& values) const {
    if (!samples_in_packs)
      return singly().store_as(data_as<T>(output), output, sample, channel, values);
    *reinterpret_cast<Words*>(data_as<T>(output) + (sample * output.row_stride) + channel) =
        std::bit_cast<Words>(convert_pack<T>(values));
  }

  template <class Index>
  BEVOPS_LANEWISE void add_to_pixel(const Matrix& sums, Index row, int64_t channel,
                                    const Values& values) const {
    atomic_add(row_from(data_as<Real>(sums) + channel, row, sums.row_stride), values);
  }
};

// Calls work(channels) with the planned form. A plan sees no addresses, so arrays that turn out not
// to be `aligned` are taken as spaced channels.
template <bool kBackward, class Work>
void with_channels(const SamplingPlan& plan, bool aligned, const ConstImages& sample_values,
                   Work work) {
  const SamplingProblem& problem = plan.problem;
  if (!plan.in_packs || !aligned) {
    return with_real_type(problem.real, [&]<class Real>() {
      work(SpacedChannels<Real>{problem.channels, 1 << plan.team_shift});
    });
  }
  const bool samples_in_packs = has_aligned_rows(sample_values) &&
                                plan.padded_channels == problem.channels &&
                                sample_values.first.dtype == problem.features.dtype;
  with_float_type(problem.features.dtype, [&]<class T>() {
    work(PackedChannels<T, pack_size(sizeof(T), kBackward)>{problem.channels, samples_in_packs});
  });
}

template <class Real, int kSize>
BEVOPS_LANEWISE void add_scaled(Pack<Real, kSize>& sum, Real weight,
                                const Pack<Real, kSize>& values) {
  BEVOPS_UNROLL
  for (int i = 0; i < kSize; ++i) sum.at[i] = MulAdd(weight, values.at[i], sum.at[i]);
}

}  // namespace bevops::gpu

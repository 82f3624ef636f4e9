// How one thread reads and writes its share of a row of channels. The forms have the same
// functions: aligned packs of a known type, floats of any type and stride, and integers.
#pragma once

#include <bit>

#include "core/reducing.h"
#include "core/views/dispatch.h"
#include "cuda/elements.cuh"

namespace bevops::gpu {

// 16 bytes of elements, or of their sums if those are added by atomics, which take no more.
constexpr int pack_size(int64_t element_bytes, bool with_atomics = false) {
  return static_cast<int>(kPackBytes / std::max<int64_t>(element_bytes, with_atomics ? 4 : 1));
}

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
  BEVOPS_LANEWISE SpacedChannels singly() const { return *this; }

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
  BEVOPS_LANEWISE Pack<Values, kRows> load_rows(const ConstMatrix& matrix,
                                                const Pack<Index, kRows>& rows,
                                                int64_t channel) const {
    return with_float_data(matrix, [&]<class T>(const T* data) {
      Held<T> given[kSize][kRows] = {};
      for_each(data, matrix, channel, [&](int i, const T* plane) {
        BEVOPS_UNROLL
        for (int j = 0; j < kRows; ++j) {
          if (rows.at[j] != kOutside)
            given[i][j] = hold(*row_from(plane, rows.at[j], matrix.row_stride));
        }
      });
      Pack<Values, kRows> loaded;
      BEVOPS_UNROLL
      for (int i = 0; i < kSize * kRows; ++i)
        assign(loaded.at[i % kRows].at[i / kRows], released<T>(given[i / kRows][i % kRows]));
      return loaded;
    });
  }

  BEVOPS_LANEWISE Values load_row(const ConstMatrix& values, int64_t row, int64_t channel) const {
    return load_rows(values, Pack<int64_t, 1>{row}, channel).at[0];
  }

  template <class T>
  BEVOPS_LANEWISE void store_as(T* data, const Matrix& output, int64_t row, int64_t channel,
                                const Values& values) const {
    for_each(row_from(data, row, output.row_stride), output, channel,
             [&](int i, T* at) { assign(*at, values.at[i]); });
  }

  BEVOPS_LANEWISE void store_row(const Matrix& output, int64_t row, int64_t channel,
                                 const Values& values) const {
    with_float_data(output, [&](auto* data) { store_as(data, output, row, channel, values); });
  }

  template <class Index>
  BEVOPS_LANEWISE void add_to_row(const Matrix& sums, Index row, int64_t channel,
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
  // Whether the matrices of load_row and store_row are also made of whole aligned packs of T.
  bool single_rows_in_packs;

  static BEVOPS_LANEWISE int first_of(int lane) { return lane * kSize; }

  static BEVOPS_LANEWISE Values widened(Words words) {
    return convert_pack<Real>(std::bit_cast<Pack<T, kSize>>(words));
  }

  template <class Index, int kRows>
  BEVOPS_LANEWISE Pack<Values, kRows> load_rows(const ConstMatrix& matrix,
                                                const Pack<Index, kRows>& rows,
                                                int64_t channel) const {
    const T* const first = data_as<T>(matrix) + channel;
    Pack<Values, kRows> loaded;
    BEVOPS_UNROLL
    for (int j = 0; j < kRows; ++j) {
      Words words = {};
      if (rows.at[j] != kOutside)
        words = *reinterpret_cast<const Words*>(row_from(first, rows.at[j], matrix.row_stride));
      loaded.at[j] = widened(words);
    }
    return loaded;
  }

  BEVOPS_LANEWISE SpacedChannels<Real, kSize> singly() const { return {count, 1}; }

  BEVOPS_LANEWISE Values load_row(const ConstMatrix& values, int64_t row, int64_t channel) const {
    if (!single_rows_in_packs) return singly().load_row(values, row, channel);
    return widened(
        *reinterpret_cast<const Words*>(data_as<T>(values) + (row * values.row_stride) + channel));
  }

  // The output has the type T.
  BEVOPS_LANEWISE void store_row(const Matrix& output, int64_t row, int64_t channel,
                                 const Values& values) const {
    if (!single_rows_in_packs)
      return singly().store_as(data_as<T>(output), output, row, channel, values);
    *reinterpret_cast<Words*>(data_as<T>(output) + (row * output.row_stride) + channel) =
        std::bit_cast<Words>(convert_pack<T>(values));
  }

  template <class Index>
  BEVOPS_LANEWISE void add_to_row(const Matrix& sums, Index row, int64_t channel,
                                  const Values& values) const {
    atomic_add(row_from(data_as<Real>(sums) + channel, row, sums.row_stride), values);
  }
};

// One channel of int32 or int64.
struct IntegerChannel {
  using Real = int64_t;
  static constexpr int kSize = 1;
  using Values = Pack<int64_t, 1>;

  int64_t count;

  BEVOPS_LANEWISE IntegerChannel singly() const { return *this; }

  template <int kRows>
  static BEVOPS_LANEWISE Pack<Values, kRows> load_rows(const ConstMatrix& matrix,
                                                       const Pack<int64_t, kRows>& rows,
                                                       int64_t channel) {
    Pack<Values, kRows> loaded = {};
    BEVOPS_UNROLL
    for (int j = 0; j < kRows; ++j) {
      if (rows.at[j] != kOutside) loaded.at[j] = load_row(matrix, rows.at[j], channel);
    }
    return loaded;
  }

  static BEVOPS_LANEWISE Values load_row(const ConstMatrix& values, int64_t row, int64_t channel) {
    return {load_integer(values, row, channel)};
  }

  static BEVOPS_LANEWISE void store_row(const Matrix& output, int64_t row, int64_t channel,
                                        const Values& values) {
    store_integer(output, row, channel, values.at[0]);
  }
};

// Calls work(form) with whole packs of `dtype` if the rows allow, and otherwise with one channel.
template <class Work>
void with_row_channels(DType real, int64_t channels, DType dtype, bool aligned,
                       bool single_rows_in_packs, Work work) {
  if (!aligned || real_type_for(dtype) != real || channels % pack_size(size_of(dtype)) != 0)
    return with_real_type(real, [&]<class Real>() { work(SpacedChannels<Real, 1>{channels, 1}); });
  with_float_type(dtype, [&]<class T>() {
    work(PackedChannels<T, pack_size(sizeof(T))>{channels, single_rows_in_packs});
  });
}

template <class Real, int kSize>
BEVOPS_LANEWISE void add_scaled(Pack<Real, kSize>& sum, Real weight,
                                const Pack<Real, kSize>& values) {
  BEVOPS_UNROLL
  for (int i = 0; i < kSize; ++i) sum.at[i] = MulAdd(weight, values.at[i], sum.at[i]);
}

// Integers have no weights.
BEVOPS_LANEWISE void add_scaled(Pack<int64_t, 1>& sum, int64_t /*weight*/,
                                const Pack<int64_t, 1>& values) {
  sum.at[0] = sum_of(sum.at[0], values.at[0]);
}

}  // namespace bevops::gpu

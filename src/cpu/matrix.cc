#include "cpu/matrix.h"

#include <algorithm>
#include <cstring>
#include <functional>

#include "core/reducing.h"
#include "core/runtime/memory.h"
#include "core/views/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/matrix.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "cpu/convert-inl.h"
#include "cpu/interleave-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {
namespace {

constexpr int64_t kShortestVector = 4;
constexpr int64_t kFarApartBytes = 1024;
constexpr int64_t kRowsAhead = 24;

template <class From, class To>
using Through = std::conditional_t<sizeof(From) == 8 || sizeof(To) == 8, double, float>;

// Which pairs of types copy_matrix is compiled for.
template <class From, class To>
constexpr bool kConvertible = !std::is_integral_v<From> || sizeof(To) >= 4;

template <class D, class From, class To>
HWY_INLINE void convert(D d, const From* from, To* to) {
  if constexpr (std::is_same_v<From, To>) {
    std::memcpy(to, from, kLanes<D> * sizeof(To));
  } else {
    store_as(load_as(d, from), d, to);
  }
}

// The row is at least one vector long, so its tail is a whole vector that overlaps the one before.
template <class D, class From, class To>
HWY_INLINE void convert_row(D d, const From* from, To* to, int64_t columns) {
  const int64_t last = columns - kLanes<D>;
  if constexpr (std::is_same_v<From, To> && kLanes<D> > 4) {
    // GCC would split a memcpy into 16-byte moves.
    using Bits = hwy::UnsignedFromSize<sizeof(To)>;
    const hn::Rebind<Bits, D> bits;
    const auto* source = reinterpret_cast<const Bits*>(from);
    auto* target = reinterpret_cast<Bits*>(to);
    for (int64_t i = 0; i < last; i += kLanes<D>) {
      hn::StoreU(hn::LoadU(bits, source + i), bits, target + i);
    }
    hn::StoreU(hn::LoadU(bits, source + last), bits, target + last);
  } else {
    for (int64_t i = 0; i < last; i += kLanes<D>) convert(d, from + i, to + i);
    convert(d, from + last, to + last);
  }
}

// Row source_row(i) of `from` becomes row target_row(i) of `to`.
template <class From, class To, class SourceRow = std::identity, class TargetRow = std::identity>
void convert_matrix(ConstMatrix from, Matrix to, Extent extent, SourceRow source_row = {},
                    TargetRow target_row = {}) {
  using Real = Through<From, To>;
  const auto* source = reinterpret_cast<const From*>(from.data);
  auto* target = reinterpret_cast<To*>(to.data);
  // The hardware does not prefetch rows that lie far apart.
  const int64_t row_bytes = extent.columns * size_of(from.dtype);
  const bool prefetches = std::abs(from.row_stride) * size_of(from.dtype) >= kFarApartBytes &&
                          row_bytes <= kFarApartBytes;
  const auto by_rows = [&](auto d) HWY_ATTR {
    for (int64_t i = 0; i < extent.rows; ++i) {
      const int64_t row = source_row(i);
      if (prefetches && i + kRowsAhead < extent.rows) {
        prefetch(source + (source_row(i + kRowsAhead) * from.row_stride), row_bytes);
      }
      convert_row(d, source + (row * from.row_stride), target + (target_row(i) * to.row_stride),
                  extent.columns);
    }
  };
  const bool unit_strides = from.column_stride == 1 && to.column_stride == 1;
  using Full = hn::ScalableTag<Real>;
  using Short = hn::CappedTag<Real, kShortestVector>;
  if (unit_strides && extent.columns >= kLanes<Full>) return by_rows(Full());
  if (unit_strides && extent.columns >= kLanes<Short>) return by_rows(Short());

  for (int64_t first = 0; first < extent.rows; first += kRowsPerPass) {
    const int64_t last = std::min(extent.rows, first + kRowsPerPass);
    for (int64_t column = 0; column < extent.columns; ++column) {
      const From* source_column = source + (column * from.column_stride);
      To* target_column = target + (column * to.column_stride);
      for (int64_t i = first; i < last; ++i) {
        convert(hn::CappedTag<Real, 1>(), source_column + (source_row(i) * from.row_stride),
                target_column + (target_row(i) * to.row_stride));
      }
    }
  }
}

template <class SourceRow = std::identity>
void copy_integers(ConstMatrix from, Matrix to, Extent extent, SourceRow source_row = {}) {
  const auto copy = [&]<class From, class To>(const From* source, To* target) HWY_ATTR {
    for (int64_t row = 0; row < extent.rows; ++row) {
      const From* const first = source + (source_row(row) * from.row_stride);
      for (int64_t i = 0, count = extent.columns; i < count; ++i)
        target[(row * to.row_stride) + (i * to.column_stride)] =
            static_cast<To>(first[i * from.column_stride]);
    }
  };
  const auto copy_from = [&](const auto* source) HWY_ATTR {
    if (to.dtype == DType::kInt32) return copy(source, reinterpret_cast<int32_t*>(to.data));
    copy(source, reinterpret_cast<int64_t*>(to.data));
  };
  if (from.dtype == DType::kInt32) return copy_from(reinterpret_cast<const int32_t*>(from.data));
  copy_from(reinterpret_cast<const int64_t*>(from.data));
}

// Lays rows end to end, each in two pieces that may overlap.
template <int64_t kPiece>
void join_rows(ConstMatrix from, Extent extent, std::byte* to) {
  const int64_t row_bytes = extent.columns * size_of(from.dtype);
  if constexpr (kPiece > 4) {
    if (row_bytes < kPiece) return join_rows<kPiece / 2>(from, extent, to);
  }
  const int64_t stride = from.row_stride * size_of(from.dtype);
  const int64_t last = row_bytes - kPiece;
  for (int64_t row = 0; row < extent.rows; ++row, to += row_bytes) {
    std::memcpy(to, from.data + (row * stride), kPiece);
    std::memcpy(to + last, from.data + (row * stride) + last, kPiece);
  }
}

void copy_matrix(ConstMatrix from, Matrix to, Extent extent);

// Rows of two or three numbers are too short for any vector, until they are joined.
void copy_short_rows(ConstMatrix from, Matrix to, Extent extent) {
  if (from.dtype == to.dtype) return join_rows<16>(from, extent, to.data);
  HWY_ALIGN std::byte joined[kRowsPerPass * (kShortestVector - 1) * sizeof(double)];
  for (int64_t first = 0; first < extent.rows; first += kRowsPerPass) {
    const Extent pass{std::min(kRowsPerPass, extent.rows - first), extent.columns};
    join_rows<16>(from.from(first), pass, joined);
    HWY_NAMESPACE::copy_matrix({joined, from.dtype, pass.columns, 1}, to.from(first), pass);
  }
}

void copy_matrix(ConstMatrix from, Matrix to, Extent extent) {
  if (extent.columns == 1 || (from.row_stride == 1 && to.row_stride == 1 && extent.rows > 1)) {
    from = from.transposed();
    to = to.transposed();
    extent = {extent.columns, extent.rows};
  }
  if (from.row_stride == extent.columns * from.column_stride &&
      to.row_stride == extent.columns * to.column_stride) {
    extent = {1, extent.rows * extent.columns};
  }
  if (extent.rows == 1 && (from.column_stride != 1 || to.column_stride != 1)) {
    from = from.transposed();
    to = to.transposed();
    extent = {extent.columns, 1};
  }
  if (is_integer(to.dtype)) return copy_integers(from, to, extent);
  if (extent.rows > 1 && extent.columns > 1 && extent.columns < kShortestVector &&
      from.column_stride == 1 && to.column_stride == 1 && to.row_stride == extent.columns) {
    return copy_short_rows(from, to, extent);
  }
  with_any_type(from.dtype, [&]<class From>() HWY_ATTR {
    with_float_type(to.dtype, [&]<class To>() HWY_ATTR {
      if constexpr (kConvertible<From, To>) {
        convert_matrix<From, To>(from, to, extent);
      }
    });
  });
}

// Calls work<Real, T>() with the types of scratch rows and of the caller's array.
template <class Work>
void with_scratch_types(DType scratch, DType array, Work work) {
  with_real_type(scratch, [&]<class Real>() HWY_ATTR {
    with_float_type(array, [&]<class T>() HWY_ATTR {
      if constexpr (sizeof(T) <= sizeof(Real)) work.template operator()<Real, T>();
    });
  });
}

bool transposes(ConstMatrix array, ConstMatrix scratch, Extent extent) {
  return array.row_stride == 1 && scratch.row_stride > 1 &&
         extent.rows >= kLanes<hn::ScalableTag<float>> &&
         size_of(array.dtype) <= size_of(scratch.dtype) && array.dtype < DType::kInt32;
}

void clear_padding(Matrix scratch, Extent extent) {
  if (scratch.row_stride != extent.columns)
    clear_matrix(scratch, {extent.rows, scratch.row_stride});
}

void load_rows(ConstMatrix from, Matrix scratch, Extent extent) {
  if (transposes(from, scratch, extent)) {
    return with_scratch_types(scratch.dtype, from.dtype, [&]<class Real, class T>() HWY_ATTR {
      interleave(reinterpret_cast<const T*>(from.data), from.column_stride,
                 reinterpret_cast<Real*>(scratch.data), scratch.row_stride, extent);
    });
  }
  if (from.row_stride == 0 && extent.rows > 1) {
    // A broadcast array, such as the gradient of a sum: convert one row and repeat it.
    HWY_NAMESPACE::load_rows(from, scratch, {1, extent.columns});
    return HWY_NAMESPACE::copy_matrix({scratch.data, scratch.dtype, 0, 1}, scratch.from(1),
                                      {extent.rows - 1, scratch.row_stride});
  }
  for (int64_t first = 0; first < extent.rows; first += kRowsPerPass) {
    const Extent pass{std::min(kRowsPerPass, extent.rows - first), extent.columns};
    clear_padding(scratch.from(first), pass);
    HWY_NAMESPACE::copy_matrix(from.from(first), scratch.from(first), pass);
  }
}

void store_rows(ConstMatrix scratch, Matrix to, Extent extent) {
  if (!transposes(to, scratch, extent)) return HWY_NAMESPACE::copy_matrix(scratch, to, extent);
  with_scratch_types(scratch.dtype, to.dtype, [&]<class Real, class T>() HWY_ATTR {
    deinterleave(reinterpret_cast<const Real*>(scratch.data), scratch.row_stride,
                 reinterpret_cast<T*>(to.data), to.column_stride, extent);
  });
}

void load_picked_rows(ConstMatrix from, const int64_t* picks, Matrix scratch, Extent extent) {
  clear_padding(scratch, extent);
  const auto picked = [picks](int64_t i) HWY_ATTR { return picks[i]; };
  if (is_integer(scratch.dtype)) return copy_integers(from, scratch, extent, picked);
  with_scratch_types(scratch.dtype, from.dtype, [&]<class Real, class T>() HWY_ATTR {
    convert_matrix<T, Real>(from, scratch, extent, picked);
  });
}

void store_picked_rows(ConstMatrix scratch, const int64_t* picks, Matrix to, Extent extent) {
  const auto picked = [picks](int64_t i) HWY_ATTR { return picks[i]; };
  with_scratch_types(scratch.dtype, to.dtype, [&]<class Real, class T>() HWY_ATTR {
    convert_matrix<Real, T>(scratch, to, extent, picked, picked);
  });
}

}  // namespace
}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bevops {

HWY_EXPORT(copy_matrix);
HWY_EXPORT(load_rows);
HWY_EXPORT(store_rows);
HWY_EXPORT(load_picked_rows);
HWY_EXPORT(store_picked_rows);

void prefetch_matrix(ConstMatrix matrix, Extent extent) {
  if (matrix.column_stride != 1) {
    matrix = matrix.transposed();
    extent = {extent.columns, extent.rows};
  }
  if (matrix.column_stride != 1 || matrix.row_stride == 0) return;
  if (matrix.row_stride == extent.columns) extent = {1, extent.rows * extent.columns};
  for (int64_t row = 0; row < extent.rows; ++row) {
    prefetch(matrix.from(row).data, extent.columns * size_of(matrix.dtype));
  }
}

void clear_matrix(Matrix matrix, Extent extent) {
  if (extent.rows == 0 || extent.columns == 0) return;
  if (matrix.row_stride == extent.columns) extent = {1, extent.rows * extent.columns};
  for (int64_t row = 0; row < extent.rows; ++row) {
    std::memset(matrix.from(row).data, 0, extent.columns * size_of(matrix.dtype));
  }
}

void copy_matrix(ConstMatrix from, Matrix to, Extent extent) {
  HWY_DYNAMIC_DISPATCH(copy_matrix)(from, to, extent);
}

void load_rows(ConstMatrix from, Matrix scratch, Extent extent) {
  HWY_DYNAMIC_DISPATCH(load_rows)(from, scratch, extent);
}

void store_rows(ConstMatrix scratch, Matrix to, Extent extent) {
  HWY_DYNAMIC_DISPATCH(store_rows)(scratch, to, extent);
}

void load_picked_rows(ConstMatrix from, const int64_t* picks, Matrix scratch, Extent extent) {
  HWY_DYNAMIC_DISPATCH(load_picked_rows)(from, picks, scratch, extent);
}

void store_picked_rows(ConstMatrix scratch, const int64_t* picks, Matrix to, Extent extent) {
  HWY_DYNAMIC_DISPATCH(store_picked_rows)(scratch, picks, to, extent);
}

}  // namespace bevops
#endif

// What the back ends of sparse_neighbors share. A site's key holds its scene and coordinates side
// by side, so keys order sites as the result must be.
#pragma once

#include <bit>

#include "bevops/sparse_neighbors.h"
#include "core/runtime/operator.h"

namespace bevops::sparse::sites {

enum InputIndex : uint8_t { kCoords };
enum OutputIndex : uint8_t { kOutCoords, kNeighbors, kCount };

enum class Form : uint8_t { kExact, kPadded };

inline bool is_padded(const Call& call) { return form_of<Form>(call) == Form::kPadded; }

inline constexpr int kMaxAxes = 4;
inline constexpr int kKeyBits = 62;
// Above every key, and still so when a key's fields are added to it.
inline constexpr int64_t kNoKey = int64_t{1} << kKeyBits;

struct KeyLayout {
  KeyLayout() = default;
  explicit KeyLayout(const Dims& shape) : axes(shape.size()) {
    for (int axis = axes - 1; axis >= 0; --axis) {
      sizes[axis] = shape[axis];
      shifts[axis] = scene_shift;
      scene_shift += std::bit_width(static_cast<uint64_t>(shape[axis] - 1));
    }
  }

  BEVOPS_HOST_DEVICE int64_t scene_of(int64_t key) const { return key >> scene_shift; }
  BEVOPS_HOST_DEVICE int64_t coordinate(int64_t key, int axis) const {
    const int end = axis == 0 ? scene_shift : shifts[axis - 1];
    return (key & ((int64_t{1} << end) - 1)) >> shifts[axis];
  }
  // What a coordinate gives to a key, in which it is joined by `|`.
  BEVOPS_HOST_DEVICE int64_t field(int axis, int64_t value) const {
    return value >= 0 && value < sizes[axis] ? value << shifts[axis] : kNoKey;
  }

  int axes = 0;
  int64_t sizes[kMaxAxes] = {};
  int shifts[kMaxAxes] = {};
  int scene_shift = 0;
};

// The kernel along one axis. A site at `coarse` meets the one at coarse * stride - padding + tap *
// dilation. The coarse side is the output, or the input if the layer is transposed.
struct Axis {
  BEVOPS_HOST_DEVICE int64_t fine_of(int64_t coarse, int64_t tap) const {
    return (coarse * stride) - padding + (tap * dilation);
  }
  // Negative if there is none.
  BEVOPS_HOST_DEVICE int64_t coarse_of(int64_t fine, int64_t tap) const {
    const int64_t reach = fine + padding - (tap * dilation);
    if (stride_shift >= 0) return (reach & (stride - 1)) == 0 ? reach >> stride_shift : -1;
    return reach % stride == 0 ? reach / stride : -1;
  }

  int64_t taps = 1;
  int64_t stride = 1;
  int64_t padding = 0;
  int64_t dilation = 1;
  int stride_shift = 0;  // or -1 if the stride is no power of 2
  int64_t fan = 1;       // the most outputs that one input feeds
};

struct Window {
  Window() = default;
  explicit Window(const Call& call);

  // The fields of the input that an output's tap reads, and of the output that an input's feeds.
  BEVOPS_HOST_DEVICE int64_t source_field(int axis, int64_t coordinate, int64_t tap) const {
    const Axis& along = axes[axis];
    return input.field(
        axis, transposed ? along.coarse_of(coordinate, tap) : along.fine_of(coordinate, tap));
  }
  BEVOPS_HOST_DEVICE int64_t target_field(int axis, int64_t coordinate, int64_t tap) const {
    const Axis& along = axes[axis];
    return output.field(
        axis, transposed ? along.fine_of(coordinate, tap) : along.coarse_of(coordinate, tap));
  }

  Axis axes[kMaxAxes];
  KeyLayout input;
  KeyLayout output;
  bool padded = false;
  bool submanifold = false;
  bool transposed = false;
  int64_t taps = 1;
  int64_t centre_tap = 0;
  int64_t fan = 1;
  int64_t last_scene = 0;  // that fits a key
};

// Rows of int32 or int64.
template <class Pointer>
struct BasicCoords {
  template <class Index>
  BEVOPS_HOST_DEVICE auto& at(int64_t row, int column) const {
    using Number = std::conditional_t<std::is_same_v<Pointer, void*>, Index, const Index>;
    return static_cast<Number*>(data)[(row * row_stride) + (column * column_stride)];
  }
  BEVOPS_HOST_DEVICE int64_t get(int64_t row, int column) const {
    return wide ? at<int64_t>(row, column) : at<int32_t>(row, column);
  }
  BEVOPS_HOST_DEVICE void set(int64_t row, int column, int64_t value) const {
    if (wide) {
      at<int64_t>(row, column) = value;
    } else {
      at<int32_t>(row, column) = static_cast<int32_t>(value);
    }
  }

  BEVOPS_HOST_DEVICE bool is_spare(int64_t row, const Window& window) const {
    return window.padded && get(row, 0) == -1;
  }
  BEVOPS_HOST_DEVICE void make_spare(int64_t row, int axes) const {
    for (int column = 0; column <= axes; ++column) set(row, column, -1);
  }

  // kNoKey or more if the row is outside.
  BEVOPS_HOST_DEVICE int64_t key(int64_t row, const Window& window) const {
    const int64_t scene = get(row, 0);
    int64_t key =
        scene >= 0 && scene <= window.last_scene ? scene << window.input.scene_shift : kNoKey;
    for (int axis = 0; axis < window.input.axes; ++axis)
      key |= window.input.field(axis, get(row, 1 + axis));
    return key;
  }
  BEVOPS_HOST_DEVICE void unpack(int64_t row, int64_t key, const KeyLayout& layout) const {
    set(row, 0, layout.scene_of(key));
    for (int axis = 0; axis < layout.axes; ++axis) set(row, 1 + axis, layout.coordinate(key, axis));
  }

  Pointer data;
  int64_t row_stride;
  int64_t column_stride;
  bool wide;
};

inline BasicCoords<const void*> coords_of(const ArrayView& array) {
  return {array.data, array.strides[0], array.strides[1], array.dtype == DType::kInt64};
}
inline BasicCoords<void*> results_in(const Array& array) {
  return {array.data, array.spec.shape[1], 1, array.spec.dtype == DType::kInt64};
}

// Submanifold and padded results have been allocated already.
inline void allocate_results(Job& job, const Window& window, int64_t rows, int64_t repeats) {
  job.allocate_output(kOutCoords, {rows, 1 + window.input.axes});
  job.allocate_output(kNeighbors, {rows, checked_product(window.taps, repeats)});
}

[[noreturn]] void fail_on_row(const Call& call, int64_t row);

Backend cpu();
Backend cuda();

}  // namespace bevops::sparse::sites

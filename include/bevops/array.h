// Strided arrays: ArraySpec describes one, ArrayView reads one, Array may be written.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "bevops/error.h"
#include "bevops/inline_list.h"

namespace bevops {

// kBool is one byte, 0 or 1. Only outputs have it.
enum class DType : uint8_t { kFloat16, kBFloat16, kFloat32, kFloat64, kInt32, kInt64, kBool };
inline constexpr size_t kDTypeCount = 7;

// Storage for the half types. bevops widens them before any arithmetic.
struct Float16 {
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};

template <class T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, Float16>) {
    return DType::kFloat16;
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return DType::kBFloat16;
  } else if constexpr (std::is_same_v<T, bool>) {
    return DType::kBool;
  } else if constexpr (std::is_floating_point_v<T>) {
    static_assert(sizeof(T) <= 8);
    return sizeof(T) == 4 ? DType::kFloat32 : DType::kFloat64;
  } else {
    static_assert(std::is_signed_v<T> && (sizeof(T) == 4 || sizeof(T) == 8));
    return sizeof(T) == 4 ? DType::kInt32 : DType::kInt64;
  }
}

constexpr int64_t size_of(DType dtype) {
  switch (dtype) {
    case DType::kBool: return 1;
    case DType::kFloat16:
    case DType::kBFloat16: return 2;
    case DType::kFloat32:
    case DType::kInt32: return 4;
    default: return 8;
  }
}

// Names are NumPy's: "float32", "int64".
std::string_view name_of(DType dtype);
std::optional<DType> dtype_named(std::string_view name);

struct Device {
  enum class Kind : uint8_t { kCpu, kCuda };
  Kind kind = Kind::kCpu;
  int index = 0;

  static constexpr Device cuda(int index = 0) { return {Kind::kCuda, index}; }
  bool is_cpu() const { return kind == Kind::kCpu; }
  bool operator==(const Device&) const = default;
};

inline constexpr int kMaxRank = 8;

template <class T>
using PerAxis = InlineList<T, kMaxRank, int>;

// One value for each of an operator's inputs, or for each of its outputs.
template <class T>
using PerArray = InlineList<T, 8>;

using Dims = PerAxis<int64_t>;

// Row-major strides, or those of an [N,C,H,W] array stored as [N,H,W,C].
Dims dense_strides(const Dims& shape, bool channels_last = false);

// Everything about an array but its data. Strides count elements, and may be zero or negative.
struct ArraySpec {
  ArraySpec() = default;
  // With no strides, the array is row-major.
  ArraySpec(DType dtype, const Dims& shape, const Dims& strides = {}, Device device = {});

  int rank() const { return shape.size(); }
  // These throw if the count does not fit 64 bits, or if a size depends on the data.
  int64_t elements() const;
  int64_t bytes() const;

  DType dtype = DType::kFloat32;
  Dims shape;
  Dims strides;
  Device device;
};

// An input. It does not own its data, which must be aligned to the element type.
struct ArrayView : ArraySpec {
  // A view with no data is enough to infer shapes and to plan.
  ArrayView(const ArraySpec& spec, const void* data = nullptr) : ArraySpec(spec), data(data) {}

  template <class T>
  ArrayView(const T* data, const Dims& shape, const Dims& strides = {}, Device device = {})
      : ArraySpec(dtype_of<T>(), shape, strides, device), data(data) {}

  template <class T>
  const T* as() const {
    return static_cast<const T*>(data);
  }

  const void* data;
};

// An output. Copies share the data, which lives as long as `owner` if there is one.
struct Array {
  ArraySpec spec;
  void* data = nullptr;
  std::shared_ptr<void> owner;

  template <class T>
  T* as() const {
    return static_cast<T*>(data);
  }

  operator ArrayView() const { return {spec, data}; }
};

using Arrays = PerArray<Array>;

std::string to_string(const Dims& dims);
std::string to_string(Device device);

}  // namespace bevops

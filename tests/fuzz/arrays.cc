#include "arrays.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <numeric>
#include <vector>

#include "core/views/dispatch.h"

namespace bevops::fuzz {
namespace {

// Sets the strides, and returns each element's offset from the lowest, in row-major order.
std::vector<int64_t> draw_layout(Dice& dice, ArraySpec& spec) {
  if (std::ranges::count(spec.shape, 0) > 0) return {};
  const bool plain = dice.one_in(2);
  std::vector<int> fastest_first(spec.rank());
  std::iota(fastest_first.rbegin(), fastest_first.rend(), 0);
  for (int i = 1; !plain && i < spec.rank(); ++i) {
    if (dice.one_in(2)) std::swap(fastest_first[i], fastest_first[dice.below(i)]);
  }
  int64_t span = 1;
  int64_t first = 0;
  for (const int axis : fastest_first) {
    const int64_t stride =
        plain ? span : dice.pick<int64_t>({span, span, span, span + 1, -span, 0});
    const int64_t reach = std::abs(stride) * (spec.shape[axis] - 1);
    // The stride of a single element means nothing.
    spec.strides[axis] =
        spec.shape[axis] == 1 && !plain ? dice.pick<int64_t>({0, 1, -7, 1 << 30}) : stride;
    first += stride < 0 ? reach : 0;
    span += reach;
  }
  std::vector<int64_t> offsets(spec.elements(), first);
  int64_t filled = 1;
  for (int axis = spec.rank() - 1; axis >= 0; --axis) {
    for (int64_t i = filled; i < filled * spec.shape[axis]; ++i)
      offsets[i] = offsets[i - filled] + spec.strides[axis];
    filled *= spec.shape[axis];
  }
  return offsets;
}

template <class T>
T narrowed(double value) {
  if constexpr (std::is_same_v<T, BFloat16>) {
    return {static_cast<uint16_t>(std::bit_cast<uint32_t>(narrowed<float>(value)) >> 16)};
  } else if constexpr (std::is_same_v<T, Float16>) {
    const auto bits = std::bit_cast<uint32_t>(narrowed<float>(value * 0x1p-112));
    const uint32_t size =
        std::min<uint32_t>((bits << 1) >> 14, std::isnan(value) ? 0x7E00 : 0x7C00);
    return {static_cast<uint16_t>(((bits >> 16) & 0x8000) | size)};
  } else {
    constexpr double kLargest = std::numeric_limits<T>::max();
    return static_cast<T>(std::isfinite(value) ? std::clamp(value, -kLargest, kLargest) : value);
  }
}

template <class T>
void fill_reals(Dice& dice, T* data, const std::vector<int64_t>& offsets) {
  using Limits = std::numeric_limits<double>;
  const double scale =
      dice.pick({1.0, 1.0, 1.0, 1.0, 4.0, 4.0, 30.0, 0.0, 1e-20, 1e-40, 1e19, 3e38, 1e300});
  const double shift = dice.pick({0.0, 0.0, 0.0, -0.5, -0.1, 1e7});
  const bool on_lattice = dice.one_in(3);
  const auto rarity = dice.pick<int64_t>({0, 0, 3, 20, 100});
  for (const int64_t offset : offsets) {
    double value =
        scale * (shift + (on_lattice ? static_cast<double>(dice.below(5)) / 4 : dice.fraction()));
    if (rarity != 0 && dice.one_in(rarity)) {
      value = dice.pick({Limits::quiet_NaN(), Limits::infinity(), Limits::max(),
                         Limits::denorm_min(), 0.0, 0x1p31, 0x1p63, 1e30}) *
              dice.pick({1, -1});
    }
    data[offset] = narrowed<T>(value);
  }
}

enum Kind : uint8_t { kZeros, kOnes, kSides, kIndices, kSortedIndices, kOffsets };

Kind draw_kind(Dice& dice, std::string_view name) {
  if (!dice.one_in(8)) {
    if (name.ends_with("shapes")) return dice.pick({kOnes, kSides});
    if (name.ends_with("start_index")) return dice.pick({kZeros, kZeros, kOnes});
    if (name.starts_with("ptr")) return kOffsets;
  }
  return dice.pick({kZeros, kOnes, kSides, kIndices, kIndices, kSortedIndices, kOffsets});
}

template <class T>
void fill_integers(Dice& dice, Kind kind, T* data, const std::vector<int64_t>& offsets,
                   int64_t size) {
  std::vector<int64_t> values(offsets.size(), kind == kOnes ? 1 : 0);
  for (int64_t& value : values) {
    if (kind == kSides) value = 1 + dice.below(3);
    if (kind >= kIndices) value = dice.below(std::max<int64_t>(size, 1));
  }
  if (kind >= kSortedIndices) std::ranges::sort(values);
  if (kind == kOffsets) {
    values.front() = 0;
    values.back() = size;
  }
  using Limits = std::numeric_limits<T>;
  while (dice.one_in(8)) {
    values[dice.below(std::ssize(values))] =
        dice.pick<int64_t>({-1, size, size + 1, Limits::max(), Limits::min(), Limits::max() / 2,
                            INT32_MAX, int64_t{1} << 32});
  }
  for (size_t i = 0; i < values.size(); ++i) data[offsets[i]] = static_cast<T>(values[i]);
}

}  // namespace

Array draw_array(Dice& dice, std::string_view name, const ArraySpec& spec,
                 std::span<const int64_t> sizes) {
  Array array{spec};
  const std::vector<int64_t> offsets = draw_layout(dice, array.spec);
  if (offsets.empty()) return array;
  const int64_t skipped = dice.below(2);  // so that it is not always aligned for vectors
  array.owner.reset(std::calloc(skipped + std::ranges::max(offsets) + 1, size_of(spec.dtype)),
                    std::free);
  array.data = array.owner.get();
  if (spec.dtype == DType::kBool) return array;  // no operator takes it
  with_any_type(spec.dtype, [&]<class T>() {
    T* const lowest = array.as<T>() + skipped;
    if constexpr (std::is_integral_v<T>) {
      fill_integers(dice, draw_kind(dice, name), lowest, offsets,
                    sizes.empty() ? 0 : dice.among(sizes));
    } else {
      fill_reals(dice, lowest, offsets);
    }
    array.data = lowest + offsets.front();
  });
  return array;
}

void put_indices_first(Dice& dice, const Array& array, int64_t size) {
  if (array.data == nullptr || array.spec.dtype == DType::kBool || size == 0) return;
  with_any_type(array.spec.dtype, [&]<class T>() {
    for (int64_t row = 0; row < array.spec.shape[0]; ++row) {
      array.as<T>()[row * array.spec.strides[0]] =
          narrowed<T>(static_cast<double>(dice.below(std::min<int64_t>(size, 256))));
    }
  });
}

}  // namespace bevops::fuzz

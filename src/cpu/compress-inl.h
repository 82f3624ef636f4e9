// Stores the lanes that a mask selects side by side, in order.
#if defined(BEVOPS_CPU_COMPRESS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BEVOPS_CPU_COMPRESS_INL_H
#undef BEVOPS_CPU_COMPRESS_INL_H
#else
#define BEVOPS_CPU_COMPRESS_INL_H
#endif

#include <array>
#include <bit>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {

// Without a compress instruction, a table gives the shuffle for each mask. Highway 1.0.3 has such
// tables too, but GCC copies them to the stack on every use.
template <class D>
class Compressor {
  using T = hn::TFromD<D>;
  static constexpr bool kNative = sizeof(hn::Vec<D>) == 64;
  // 16-byte vectors shuffle bytes; 32-byte ones shuffle words.
  using Unit = std::conditional_t<sizeof(hn::Vec<D>) == 16, uint8_t, int32_t>;
  using Units = hn::Repartition<Unit, D>;
  static constexpr size_t kUnitsPerLane = sizeof(T) / sizeof(Unit);
  static constexpr size_t kMasks = kNative ? 1 : size_t{1} << kLanes<D>;

  alignas(32) static constexpr auto kShuffles = [] {
    std::array<std::array<Unit, kLanes<Units>>, kMasks> shuffles{};
    for (size_t mask = 0; mask < kMasks; ++mask) {
      size_t filled = 0;
      for (size_t unit = 0; unit < kLanes<Units>; ++unit) {
        if ((mask >> (unit / kUnitsPerLane)) % 2 != 0)
          shuffles[mask][filled++] = static_cast<Unit>(unit);
      }
    }
    return shuffles;
  }();

 public:
  HWY_INLINE Compressor(D d, hn::Mask<D> mask) : mask_(mask) {
    if constexpr (!kNative) hn::StoreMaskBits(d, mask, &bits_);
  }

  // Writes a whole vector, and returns how many of its lanes were selected.
  HWY_INLINE int64_t store(hn::Vec<D> v, T* to) const {
    const D d;
    if constexpr (kNative) {
      // Not CompressStore, whose instruction is very slow on some AMD cores.
      hn::StoreU(hn::Compress(v, mask_), d, to);
      return count_true(d, mask_);
    } else {
      const Units units;
      const auto shuffle = hn::Load(units, kShuffles[bits_].data());
      if constexpr (sizeof(Unit) == 1) {
        hn::StoreU(hn::BitCast(d, hn::TableLookupBytes(hn::BitCast(units, v), shuffle)), d, to);
      } else {
        const auto indices = hn::IndicesFromVec(units, shuffle);
        hn::StoreU(hn::BitCast(d, hn::TableLookupLanes(hn::BitCast(units, v), indices)), d, to);
      }
      return std::popcount(bits_);
    }
  }

 private:
  hn::Mask<D> mask_;
  uint8_t bits_ = 0;
};

}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

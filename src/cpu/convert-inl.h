// Loads any element type as float or double lanes, and stores lanes as any floating-point type.
// Narrowing rounds to nearest-even, keeps subnormals and overflows to infinity, on every target.
#if defined(BEVOPS_CPU_CONVERT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BEVOPS_CPU_CONVERT_INL_H
#undef BEVOPS_CPU_CONVERT_INL_H
#else
#define BEVOPS_CPU_CONVERT_INL_H
#endif

#include "bevops/array.h"
#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {

// Highway's emulation of float16 truncates, and misreads infinities.
inline constexpr bool kHasFloat16Instructions = HWY_TARGET != HWY_SSE4;

template <class D, class Bits>
HWY_INLINE hn::Vec<D> widen_float16(D d, Bits bits) {
  if constexpr (kHasFloat16Instructions) {
    return hn::PromoteTo(d, hn::BitCast(hn::Rebind<hwy::float16_t, D>(), bits));
  } else {
    const hn::RebindToUnsigned<D> du;
    const auto wide = hn::PromoteTo(du, bits);
    const auto shifted = hn::BitCast(d, hn::ShiftLeft<13>(wide & hn::Set(du, 0x7FFF)));
    // The product moves the exponent's bias from 15 to 127, and normalises subnormals.
    const auto finite = shifted * hn::Set(d, 0x1p112F);
    const auto special = hn::IfThenElseZero(finite >= hn::Set(d, 0x1p16F), hn::Inf(d));
    return hn::CopySignToAbs(hn::Or(finite, special), hn::BitCast(d, hn::ShiftLeft<16>(wide)));
  }
}

// Drops the low bits of each lane, rounding to nearest-even.
template <int kBits, class V>
HWY_INLINE V shift_right_rounded(V bits) {
  const V odd = hn::ShiftRight<kBits>(bits) & splat<V>(1);
  return hn::ShiftRight<kBits>(bits + odd + splat<V>((1U << (kBits - 1)) - 1));
}

template <class D>
HWY_INLINE auto narrow_to_float16(D d, hn::Vec<D> v) {
  const hn::Rebind<uint16_t, D> d16;
  if constexpr (kHasFloat16Instructions) {
    return hn::BitCast(d16, hn::DemoteTo(hn::Rebind<hwy::float16_t, D>(), v));
  } else {
    const hn::RebindToUnsigned<D> du;
    const auto size = hn::Min(hn::Abs(v), hn::Set(d, 0x1p16F));
    const auto normal = shift_right_rounded<13>(hn::BitCast(du, size) - hn::Set(du, 112U << 23));
    // Floats near a half are spaced as float16's subnormals are, so the sum does the rounding.
    const auto half = hn::Set(d, 0.5F);
    const auto subnormal = hn::BitCast(du, size + half) - hn::BitCast(du, half);
    auto bits = hn::IfThenElse(hn::RebindMask(du, size < hn::Set(d, 0x1p-14F)), subnormal, normal);
    bits = hn::IfThenElse(hn::RebindMask(du, hn::IsNaN(v)), hn::Set(du, 0x7E00), bits);
    const auto sign = hn::ShiftRight<16>(hn::BitCast(du, v)) & hn::Set(du, 0x8000);
    return hn::TruncateTo(d16, bits | sign);
  }
}

// Highway 1.0.3 would truncate.
template <class D>
HWY_INLINE auto narrow_to_bfloat16(D /*d*/, hn::Vec<D> v) {
  const hn::RebindToUnsigned<D> du;
  const auto bits = hn::IfThenElse(hn::RebindMask(du, hn::IsNaN(v)), hn::Set(du, 0x7FC0),
                                   shift_right_rounded<16>(hn::BitCast(du, v)));
  return hn::TruncateTo(hn::Rebind<uint16_t, D>(), bits);
}

template <class D, class T>
HWY_INLINE hn::Vec<D> load_as(D d, const T* from) {
  using Real = hn::TFromD<D>;
  if constexpr (std::is_same_v<T, Real>) {
    return hn::LoadU(d, from);
  } else if constexpr (std::is_same_v<T, int64_t>) {
    return hn::ConvertTo(d, hn::LoadU(hn::RebindToSigned<D>(), from));
  } else if constexpr (std::is_same_v<T, int32_t>) {
    if constexpr (std::is_same_v<Real, float>) {
      return hn::ConvertTo(d, hn::LoadU(hn::Rebind<T, D>(), from));
    } else {
      return hn::PromoteTo(d, hn::LoadU(hn::Rebind<T, D>(), from));
    }
  } else if constexpr (std::is_same_v<Real, double>) {
    return hn::PromoteTo(d, load_as(hn::Rebind<float, D>(), from));
  } else {
    const auto bits = hn::LoadU(hn::Rebind<uint16_t, D>(), &from->bits);
    if constexpr (std::is_same_v<T, Float16>) {
      return widen_float16(d, bits);
    } else {
      return hn::BitCast(d, hn::ShiftLeft<16>(hn::PromoteTo(hn::RebindToUnsigned<D>(), bits)));
    }
  }
}

template <class D, class T>
HWY_INLINE void store_as(hn::Vec<D> v, D d, T* to) {
  using Real = hn::TFromD<D>;
  if constexpr (std::is_same_v<T, Real>) {
    hn::StoreU(v, d, to);
  } else if constexpr (std::is_same_v<Real, double>) {
    const hn::Rebind<float, D> narrow;
    store_as(hn::DemoteTo(narrow, v), narrow, to);
  } else if constexpr (std::is_same_v<T, Float16>) {
    hn::StoreU(narrow_to_float16(d, v), hn::Rebind<uint16_t, D>(), &to->bits);
  } else {
    hn::StoreU(narrow_to_bfloat16(d, v), hn::Rebind<uint16_t, D>(), &to->bits);
  }
}

}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

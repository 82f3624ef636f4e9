#include "cpu/rows.h"

#include <algorithm>

#include "core/runtime/memory.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/rows.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "cpu/narrow_rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {
namespace {

// What a kernel knows when it is compiled. It takes kVectors vectors of a row at a time.
// kTapCount is 0 if it is known only at run time; kOneStrip says that the vectors are the whole
// row. kIsPacked is what is_packed says.
template <class Tag, int kVectorCount, bool kIsOneStrip, int kTapCount, bool kIsPacked>
struct Form {
  using D = Tag;
  static constexpr int kVectors = kVectorCount;
  static constexpr int64_t kStrip = kVectors * kLanes<D>;

  static HWY_INLINE int64_t width(int64_t given) { return kIsOneStrip ? kStrip : given; }
  static HWY_INLINE int64_t pitch(int64_t given) { return kIsPacked ? kStrip : given; }

  template <class Real>
  static HWY_INLINE int64_t first_tap(const Taps<Real>& taps, int64_t s) {
    return kTapCount != 0 ? s * taps.sample_stride : taps.first(s);
  }
  template <class Real>
  static HWY_INLINE int64_t tap_count(const Taps<Real>& taps, int64_t s) {
    return kTapCount != 0 ? kTapCount : taps.count(s);
  }

  template <class Real>
  static HWY_INLINE Real* find(const Rows<Real>& rows, int64_t row) {
    if constexpr (kIsPacked) {
      return rows.first + (row * kStrip);
    } else {
      // In integers, because a compiler may turn a choice of pointers into an erratic branch.
      const auto first = reinterpret_cast<uintptr_t>(rows.first);
      const uintptr_t pitch = rows.pitch * sizeof(Real);
      const uintptr_t detour = reinterpret_cast<uintptr_t>(rows.outside) - (first - pitch);
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      return reinterpret_cast<Real*>(first + (row * pitch) + ((row >> 63) & detour));
    }
  }
};

// Asks for a sample's rows, into L2, if they are cold. Narrow forms cannot spare the check.
template <class F, class Real, class Element>
HWY_INLINE void expect_sample(const Taps<Real>& taps, int64_t s, const Rows<Element>& rows,
                              int64_t width) {
  if (F::kStrip < 16 || !rows.cold || s == taps.samples) return;
  const int64_t first = F::first_tap(taps, s);
  const int64_t count = F::tap_count(taps, s);
  for (int64_t t = 0; t < count; ++t) {
    const int64_t row = taps.row[first + (t * taps.tap_stride)];
    // Row 0 stands in for kOutside, with no branch.
    prefetch<CacheLevel::kSecond>(rows.first + ((row & ~(row >> 63)) * rows.pitch),
                                  F::width(width) * int64_t{sizeof(Real)});
  }
}

// Calls kernel<Form>() with the widest vectors that suit the row.
template <bool kStripsMayOverlap = false, class Real, class Kernel>
HWY_INLINE void with_form(const Taps<Real>& taps, bool packed, int64_t width, Kernel kernel) {
  const auto run = [&]<class D, int kVectors, bool kOneStrip>() HWY_ATTR {
    // Narrow rows of floats are bound by bookkeeping, so their usual cases have forms of their own.
    if constexpr (sizeof(Real) == 4 && kOneStrip) {
      if (packed && taps.per_sample == 4) {
        return kernel.template operator()<Form<D, kVectors, true, 4, true>>();
      }
      if (packed) return kernel.template operator()<Form<D, kVectors, true, 0, true>>();
    }
    kernel.template operator()<Form<D, kVectors, kOneStrip, 0, false>>();
  };
  const auto run_one_strip = [&]<int kWidth>() HWY_ATTR {
    using D = hn::CappedTag<Real, kWidth>;
    run.template operator()<D, kWidth / kLanes<D>, true>();
  };
  using Full = hn::ScalableTag<Real>;
  constexpr int kWideStrip = std::min<int>(64, 8 * kLanes<Full>);
  if (width == 1) return run_one_strip.template operator()<1>();
  if (width == 4) return run_one_strip.template operator()<4>();
  if (width == 8) return run_one_strip.template operator()<8>();
  if (width == 16) return run_one_strip.template operator()<16>();
  if constexpr (kWideStrip == 64) {
    if (width == 32) return run_one_strip.template operator()<32>();
    if (width == 64) return run_one_strip.template operator()<64>();
  }
  if (width % kWideStrip == 0 || (kStripsMayOverlap && width > 2 * kWideStrip)) {
    return run.template operator()<Full, kWideStrip / kLanes<Full>, false>();
  }
  if (width < 16)
    return run
        .template operator()<hn::CappedTag<Real, 16 / sizeof(Real)>, sizeof(Real) / 4, false>();
  run.template operator()<Full, 16 / kLanes<Full>, false>();
}

// The arguments are copies, so that the compiler knows that no store changes them.
template <class F, class Real>
HWY_NOINLINE void gather_as(Taps<Real> taps, Rows<const Real> source, int64_t width,
                            Rows<Real> sums) {
  const typename F::D d;
  for (int64_t s = 0; s < taps.samples; ++s) {
    const int64_t first = F::first_tap(taps, s);
    const int64_t count = F::tap_count(taps, s);
    for (int64_t next = 0; next < F::width(width); next += F::kStrip) {
      // A last strip that overlaps the one before repeats some of its sums.
      const int64_t strip = std::min(next, F::width(width) - F::kStrip);
      hn::Vec<typename F::D> sum[F::kVectors];
      for (auto& v : sum) v = hn::Zero(d);
      for (int64_t t = 0; t < count; ++t) {
        const int64_t tap = first + (t * taps.tap_stride);
        const Real* row = F::find(source, taps.row[tap]) + strip;
        const auto weight = hn::Set(d, taps.weight[tap]);
        for (int v = 0; v < F::kVectors; ++v) {
          sum[v] = hn::MulAdd(weight, hn::LoadU(d, row + (v * hn::Lanes(d))), sum[v]);
        }
      }
      Real* to = sums.first + (s * sums.pitch) + strip;
      for (int v = 0; v < F::kVectors; ++v) hn::StoreU(sum[v], d, to + (v * hn::Lanes(d)));
    }
  }
}

template <class F, class Real>
HWY_NOINLINE void scatter_as(Taps<Real> taps, Rows<const Real> values, int64_t width,
                             Rows<Real> target) {
  const typename F::D d;
  for (int64_t s = 0; s < taps.samples; ++s) {
    expect_sample<F>(taps, s + 1, target, width);
    const int64_t first = F::first_tap(taps, s);
    const int64_t count = F::tap_count(taps, s);
    for (int64_t strip = 0; strip < F::width(width); strip += F::kStrip) {
      const Real* from = values.first + (s * values.pitch) + strip;
      hn::Vec<typename F::D> value[F::kVectors];
      for (int v = 0; v < F::kVectors; ++v) value[v] = hn::LoadU(d, from + (v * hn::Lanes(d)));
      for (int64_t t = 0; t < count; ++t) {
        const int64_t tap = first + (t * taps.tap_stride);
        if (taps.row[tap] == kOutside) continue;
        Real* row = target.first + (taps.row[tap] * F::pitch(target.pitch)) + strip;
        const auto weight = hn::Set(d, taps.weight[tap]);
        for (int v = 0; v < F::kVectors; ++v) {
          Real* at = row + (v * hn::Lanes(d));
          hn::StoreU(hn::MulAdd(weight, value[v], hn::LoadU(d, at)), d, at);
        }
      }
    }
  }
}

template <class D>
HWY_INLINE auto sum_of_blocks(D /*d*/, hn::Vec<D> v) {
  if constexpr (sizeof(v) <= 16) {
    return v;
  } else {
    const hn::Half<D> half;
    return sum_of_blocks(half, hn::LowerHalf(half, v) + hn::UpperHalf(half, v));
  }
}

// Summing the lanes of several vectors together costs little more than doing so for one.
template <class D, size_t kCount>
HWY_INLINE void store_lane_sums(D d, hn::Vec<D> (&v)[kCount], hn::TFromD<D>* sums) {
  if constexpr (kLanes<D> == 1) {
    for (size_t i = 0; i < kCount; ++i) sums[i] = hn::GetLane(v[i]);
  } else {
    hn::StoreU(sum_of_blocks(d, sums_within_blocks(v)), hn::CappedTag<hn::TFromD<D>, kCount>(),
               sums);
  }
}

template <class F, class Real>
HWY_NOINLINE void dot_as(Taps<Real> taps, Rows<const Real> values, Rows<const Real> source,
                         int64_t width, Real* products) {
  const typename F::D d;
  constexpr int64_t kGroup = 16 / sizeof(Real);
  for (int64_t s = 0; s < taps.samples; ++s) {
    expect_sample<F>(taps, s + 1, source, width);
    const int64_t first = F::first_tap(taps, s);
    const int64_t count = F::tap_count(taps, s);
    const Real* value = values.first + (s * values.pitch);
    for (int64_t t = 0; t < count; t += kGroup) {
      int64_t tap[kGroup];
      const Real* row[kGroup];
      hn::Vec<typename F::D> sum[kGroup];
      for (int64_t i = 0; i < kGroup; ++i) {
        // A short last group repeats its last tap.
        tap[i] = first + (std::min(t + i, count - 1) * taps.tap_stride);
        row[i] = F::find(source, taps.row[tap[i]]);
        sum[i] = hn::Zero(d);
      }
      for (int64_t strip = 0; strip < F::width(width); strip += F::kStrip) {
        for (int v = 0; v < F::kVectors; ++v) {
          const int64_t channel = strip + (v * kLanes<typename F::D>);
          const auto factor = hn::LoadU(d, value + channel);
          for (int64_t i = 0; i < kGroup; ++i) {
            sum[i] = hn::MulAdd(factor, hn::LoadU(d, row[i] + channel), sum[i]);
          }
        }
      }
      Real sums[kGroup];
      store_lane_sums(d, sum, sums);
      for (int64_t i = 0; i < kGroup; ++i) products[tap[i]] = sums[i];
    }
  }
}

template <class Real>
void gather(Taps<Real> taps, Rows<const Real> source, int64_t width, Rows<Real> sums) {
  if constexpr (std::is_same_v<Real, float>) {
    const int64_t count = with_narrow_rows(taps, source, width, sums.pitch,
                                           [&]<class Kernels>(int64_t samples) HWY_ATTR {
                                             Kernels::gather(taps, source, samples, sums.first);
                                           });
    taps = taps.part({count, taps.samples});
    sums.first += count * sums.pitch;
  }
  with_form<true>(taps, is_packed(source, width), width,
                  [&]<class F>() HWY_ATTR { gather_as<F>(taps, source, width, sums); });
}

template <class Real>
void scatter(Taps<Real> taps, Rows<const Real> values, int64_t width, Rows<Real> target) {
  with_form(taps, target.pitch == width, width,
            [&]<class F>() HWY_ATTR { scatter_as<F>(taps, values, width, target); });
}

template <class Real>
void dot(Taps<Real> taps, Rows<const Real> values, Rows<const Real> source, int64_t width,
         Real* products) {
  if constexpr (std::is_same_v<Real, float>) {
    const int64_t count = with_narrow_rows(
        taps, source, width, values.pitch, [&]<class Kernels>(int64_t samples) HWY_ATTR {
          Kernels::dot(taps, values.first, source, samples, products);
        });
    taps = taps.part({count, taps.samples});
    values.first += count * values.pitch;
    products += count;
  }
  with_form(taps, is_packed(source, width), width,
            [&]<class F>() HWY_ATTR { dot_as<F>(taps, values, source, width, products); });
}

template <class Real>
void add(const Real* addend, int64_t count, Real* sum) {
  const hn::ScalableTag<Real> d;
  int64_t i = 0;
  for (; i + kLanes<decltype(d)> <= count; i += kLanes<decltype(d)>) {
    hn::StoreU(hn::LoadU(d, sum + i) + hn::LoadU(d, addend + i), d, sum + i);
  }
  for (; i < count; ++i) sum[i] += addend[i];
}

RowKernels<float> float_kernels() { return {gather, scatter, dot, add}; }
RowKernels<double> double_kernels() { return {gather, scatter, dot, add}; }

}  // namespace
}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bevops {

HWY_EXPORT(float_kernels);
HWY_EXPORT(double_kernels);

template <>
RowKernels<float> row_kernels() {
  return HWY_DYNAMIC_DISPATCH(float_kernels)();
}

template <>
RowKernels<double> row_kernels() {
  return HWY_DYNAMIC_DISPATCH(double_kernels)();
}

}  // namespace bevops
#endif

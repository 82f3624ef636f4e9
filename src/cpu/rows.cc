#include "cpu/rows.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/rows.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {
namespace {

// What a kernel knows when it is compiled. It takes kVectors vectors of a row at a time.
// kTaps is 0 if it is known only at run time; kOneStrip says that the vectors are the whole row.
// kIsPacked says that rows follow each other with no gap, and the outside row comes just before.
template <class Tag, int kVectorCount, bool kIsOneStrip, int kTapCount, bool kIsPacked>
struct Form {
  using D = Tag;
  static constexpr int kVectors = kVectorCount;
  static constexpr int64_t kStrip = kVectors * kLanes<D>;

  static HWY_INLINE int64_t width(int64_t given) { return kIsOneStrip ? kStrip : given; }
  static HWY_INLINE int64_t pitch(int64_t given) { return kIsPacked ? kStrip : given; }
  static HWY_INLINE int64_t taps(int64_t given) { return kTapCount != 0 ? kTapCount : given; }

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
    for (int64_t next = 0; next < F::width(width); next += F::kStrip) {
      // A last strip that overlaps the one before repeats some of its sums.
      const int64_t strip = std::min(next, F::width(width) - F::kStrip);
      hn::Vec<typename F::D> sum[F::kVectors];
      for (auto& v : sum) v = hn::Zero(d);
      for (int64_t t = 0; t < F::taps(taps.per_sample); ++t) {
        const int64_t tap = (s * taps.sample_stride) + (t * taps.tap_stride);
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
    for (int64_t strip = 0; strip < F::width(width); strip += F::kStrip) {
      const Real* from = values.first + (s * values.pitch) + strip;
      hn::Vec<typename F::D> value[F::kVectors];
      for (int v = 0; v < F::kVectors; ++v) value[v] = hn::LoadU(d, from + (v * hn::Lanes(d)));
      for (int64_t t = 0; t < F::taps(taps.per_sample); ++t) {
        const int64_t tap = (s * taps.sample_stride) + (t * taps.tap_stride);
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

// Lane i of each 16-byte block of the result is the sum of that block of v[i].
template <class V, size_t kCount>
HWY_INLINE V sums_within_blocks(V (&v)[kCount]) {
  if constexpr (kCount == 2) {
    transpose_blocks(v);
    return v[0] + v[1];
  } else {
    V even[2] = {v[0], v[2]};
    V odd[2] = {v[1], v[3]};
    V pairs[2] = {sums_within_blocks(even), sums_within_blocks(odd)};
    return sums_within_blocks(pairs);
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
  const int64_t count = F::taps(taps.per_sample);
  for (int64_t s = 0; s < taps.samples; ++s) {
    const Real* value = values.first + (s * values.pitch);
    for (int64_t first = 0; first < count; first += kGroup) {
      int64_t tap[kGroup];
      const Real* row[kGroup];
      hn::Vec<typename F::D> sum[kGroup];
      for (int64_t i = 0; i < kGroup; ++i) {
        // A short last group repeats its last tap.
        tap[i] = (s * taps.sample_stride) + (std::min(first + i, count - 1) * taps.tap_stride);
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
bool is_packed(const Rows<const Real>& rows, int64_t width) {
  return rows.pitch == width && rows.outside + width == rows.first;
}

// Rows of four floats, such as an RGB image's, would leave most of a vector idle. These kernels put
// a sample in each 16-byte block, and give the same bits as the ones above.
struct NarrowRows {
  using D = hn::ScalableTag<float>;
  using V = hn::Vec<D>;
  static constexpr int64_t kWidth = 4;

  // How many of the samples they can take.
  static int64_t share(const Taps<float>& taps, const Rows<const float>& source,
                       const int64_t width, int64_t sample_pitch) {
    const bool suits = width == kWidth && sample_pitch == kWidth && is_packed(source, width) &&
                       taps.sample_stride == 1;
    return suits ? taps.samples / kLanes<D> * kLanes<D> : 0;
  }

  static HWY_INLINE V load(const float* source, const int32_t* rows, int64_t step) {
    return load_blocks(
        D(), [=](int64_t block) HWY_ATTR { return source + (rows[block * step] * kWidth); });
  }

  static HWY_NOINLINE void gather(Taps<float> taps, const float* source, int64_t count,
                                  float* sums) {
    const D d;
    const hn::RebindToSigned<D> di;
    constexpr int64_t kBlocks = kLanes<D> / kWidth;
    const auto block_of_lane = hn::ShiftRight<2>(hn::Iota(di, 0));
    for (int64_t s = 0; s < count; s += kLanes<D>) {
      V sum[kWidth] = {hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
      for (int64_t t = 0; t < taps.per_sample; ++t) {
        const int64_t tap = s + (t * taps.tap_stride);
        const V weights = hn::LoadU(d, taps.weight + tap);
        for (int i = 0; i < kWidth; ++i) {
          const auto spread =
              hn::IndicesFromVec(d, block_of_lane + hn::Set(di, static_cast<int32_t>(i * kBlocks)));
          sum[i] = hn::MulAdd(hn::TableLookupLanes(weights, spread),
                              load(source, taps.row + tap + (i * kBlocks), 1), sum[i]);
        }
      }
      for (int i = 0; i < kWidth; ++i) hn::StoreU(sum[i], d, sums + (s * kWidth) + (i * kLanes<D>));
    }
  }

  static HWY_NOINLINE void dot(Taps<float> taps, const float* values, const float* source,
                               int64_t count, float* products) {
    const D d;
    for (int64_t s = 0; s < count; s += kLanes<D>) {
      V factor[kWidth];
      for (int i = 0; i < kWidth; ++i) {
        factor[i] = load_blocks(d, [=](int64_t block) HWY_ATTR {
          return values + ((s + i + (block * kWidth)) * kWidth);
        });
      }
      for (int64_t t = 0; t < taps.per_sample; ++t) {
        const int64_t tap = s + (t * taps.tap_stride);
        V terms[kWidth];
        for (int i = 0; i < kWidth; ++i)
          terms[i] = hn::MulAdd(factor[i], load(source, taps.row + tap + i, kWidth), hn::Zero(d));
        hn::StoreU(sums_within_blocks(terms), d, products + tap);
      }
    }
  }
};

template <class Real>
void skip_samples(Taps<Real>& taps, int64_t count) {
  taps.row += count * taps.sample_stride;
  taps.weight += count * taps.sample_stride;
  taps.samples -= count;
}

template <class Real>
void gather(Taps<Real> taps, Rows<const Real> source, int64_t width, Rows<Real> sums) {
  if constexpr (std::is_same_v<Real, float>) {
    const int64_t count = NarrowRows::share(taps, source, width, sums.pitch);
    NarrowRows::gather(taps, source.first, count, sums.first);
    skip_samples(taps, count);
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
    const int64_t count = NarrowRows::share(taps, source, width, values.pitch);
    NarrowRows::dot(taps, values.first, source.first, count, products);
    skip_samples(taps, count);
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

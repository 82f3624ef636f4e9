#include "cpu/long_sums.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/long_sums.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "cpu/convert-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {
namespace {

// Every target has registers for these, a weight and a conversion.
constexpr int kMostVectors = 10;

// The last vector ends at `width`, and so may overlap the channels before it.
template <int kVectors, class Real, class Source>
HWY_NOINLINE void sum_vectors(Taps<Real> taps, Rows<const Source> source, int64_t width,
                              Rows<Real> sums) {
  const hn::ScalableTag<Real> d;
  const auto channel = [width](int v) {
    return v + 1 < kVectors ? v * kLanes<decltype(d)> : width - kLanes<decltype(d)>;
  };
  for (int64_t s = 0; s < taps.samples; ++s) {
    hn::Vec<decltype(d)> sum[kVectors];
    BEVOPS_UNROLL
    for (int v = 0; v < kVectors; ++v) sum[v] = hn::Zero(d);
    for (int64_t tap = taps.starts[s]; tap < taps.starts[s + 1]; ++tap) {
      const Source* const row = source.first + (taps.row[tap] * source.pitch);
      const auto weight = hn::Set(d, taps.weight[tap]);
      BEVOPS_UNROLL
      for (int v = 0; v < kVectors; ++v)
        sum[v] = hn::MulAdd(weight, load_as(d, row + channel(v)), sum[v]);
    }
    BEVOPS_UNROLL
    for (int v = 0; v < kVectors; ++v)
      hn::StoreU(sum[v], d, sums.first + (s * sums.pitch) + channel(v));
  }
}

template <int kVectors = kMostVectors, class Real, class Source>
void sum_strip(const Taps<Real>& taps, Rows<const Source> source, int64_t width, Rows<Real> sums) {
  if constexpr (kVectors > 1) {
    if (width <= (kVectors - 1) * kLanes<hn::ScalableTag<Real>>)
      return sum_strip<kVectors - 1>(taps, source, width, sums);
  }
  sum_vectors<kVectors>(taps, source, width, sums);
}

// Rows that are too wide for the registers are cut into even strips.
template <class Source, class Real>
void sum_strips(const Taps<Real>& taps, ConstMatrix source, int64_t width, Rows<Real> sums) {
  constexpr int64_t kStep = kLanes<hn::ScalableTag<Real>>;
  const int64_t strip = round_up(ceil_div(width, ceil_div(width, kMostVectors * kStep)), kStep);
  for (int64_t first = 0; first < width; first += strip) {
    const Rows<const Source> rows{reinterpret_cast<const Source*>(source.data) + first,
                                  source.row_stride};
    sum_strip(taps, rows, std::min(strip, width - first), {sums.first + first, sums.pitch});
  }
}

void float_sums(const Taps<float>& taps, ConstMatrix source, int64_t width, Rows<float> sums) {
  if (source.dtype == DType::kFloat16) return sum_strips<Float16>(taps, source, width, sums);
  if (source.dtype == DType::kBFloat16) return sum_strips<BFloat16>(taps, source, width, sums);
  sum_strips<float>(taps, source, width, sums);
}

void double_sums(const Taps<double>& taps, ConstMatrix source, int64_t width, Rows<double> sums) {
  sum_strips<double>(taps, source, width, sums);
}

}  // namespace
}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bevops {

HWY_EXPORT(float_sums);
HWY_EXPORT(double_sums);

template <>
void gather_long_sums(const Taps<float>& taps, ConstMatrix source, int64_t width,
                      Rows<float> sums) {
  HWY_DYNAMIC_DISPATCH(float_sums)(taps, source, width, sums);
}

template <>
void gather_long_sums(const Taps<double>& taps, ConstMatrix source, int64_t width,
                      Rows<double> sums) {
  HWY_DYNAMIC_DISPATCH(double_sums)(taps, source, width, sums);
}

}  // namespace bevops
#endif

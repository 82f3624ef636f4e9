// Rows of one float or four, such as a depth map's or an RGB image's, would leave most of a vector
// idle. These kernels put several samples in each, and give the same bits as those of rows.cc.
// `count` is a whole number of vectors, and a tap's samples lie side by side.
#if defined(BEVOPS_CPU_NARROW_ROWS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BEVOPS_CPU_NARROW_ROWS_INL_H
#undef BEVOPS_CPU_NARROW_ROWS_INL_H
#else
#define BEVOPS_CPU_NARROW_ROWS_INL_H
#endif

#include "cpu/rows.h"
#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {

// A sample in each lane.
struct OneChannel {
  using D = hn::ScalableTag<float>;
  using V = hn::Vec<D>;

  static HWY_INLINE V load(const Rows<const float>& source, const int32_t* rows) {
    const D d;
    const hn::RebindToSigned<D> di;
    const auto row = hn::LoadU(di, rows);
    const auto outside = row < hn::Zero(di);
    const V filler = hn::Set(d, *source.outside);
    if (hn::AllTrue(di, outside)) return filler;  // there may be no row 0
    return hn::IfThenElse(hn::RebindMask(d, outside), filler,
                          hn::GatherIndex(d, source.first, hn::Max(row, hn::Zero(di))));
  }

  static HWY_NOINLINE void gather(Taps<float> taps, Rows<const float> source, int64_t count,
                                  float* sums) {
    const D d;
    for (int64_t s = 0; s < count; s += kLanes<D>) {
      V sum = hn::Zero(d);
      for (int64_t t = 0; t < taps.per_sample; ++t) {
        const int64_t tap = s + (t * taps.tap_stride);
        sum = hn::MulAdd(hn::LoadU(d, taps.weight + tap), load(source, taps.row + tap), sum);
      }
      hn::StoreU(sum, d, sums + s);
    }
  }

  static HWY_NOINLINE void dot(Taps<float> taps, const float* values, Rows<const float> source,
                               int64_t count, float* products) {
    const D d;
    for (int64_t s = 0; s < count; s += kLanes<D>) {
      for (int64_t t = 0; t < taps.per_sample; ++t) {
        const int64_t tap = s + (t * taps.tap_stride);
        hn::StoreU(hn::MulAdd(hn::LoadU(d, values + s), load(source, taps.row + tap), hn::Zero(d)),
                   d, products + tap);
      }
    }
  }
};

// A sample in each 16-byte block.
struct FourChannels {
  using D = hn::ScalableTag<float>;
  using V = hn::Vec<D>;
  static constexpr int64_t kWidth = 4;

  static HWY_INLINE V load(const float* source, const int32_t* rows, int64_t step) {
    return load_blocks(
        D(), [=](int64_t block) HWY_ATTR { return source + (rows[block * step] * kWidth); });
  }

  static HWY_NOINLINE void gather(Taps<float> taps, Rows<const float> source, int64_t count,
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
                              load(source.first, taps.row + tap + (i * kBlocks), 1), sum[i]);
        }
      }
      for (int i = 0; i < kWidth; ++i) hn::StoreU(sum[i], d, sums + (s * kWidth) + (i * kLanes<D>));
    }
  }

  static HWY_NOINLINE void dot(Taps<float> taps, const float* values, Rows<const float> source,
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
          terms[i] =
              hn::MulAdd(factor[i], load(source.first, taps.row + tap + i, kWidth), hn::Zero(d));
        hn::StoreU(sums_within_blocks(terms), d, products + tap);
      }
    }
  }
};

// Calls run<Kernels>(count) for as many samples as these kernels can take, and returns how many.
template <class Run>
int64_t with_narrow_rows(const Taps<float>& taps, const Rows<const float>& source, int64_t width,
                         int64_t sample_pitch, Run run) {
  constexpr int64_t kStep = kLanes<hn::ScalableTag<float>>;
  const int64_t count = taps.samples / kStep * kStep;
  if (taps.sample_stride != 1 || sample_pitch != width || source.pitch != width) return 0;
  if (width == 1) {
    run.template operator()<OneChannel>(count);
    return count;
  }
  if (width != FourChannels::kWidth || !is_packed(source, width)) return 0;
  run.template operator()<FourChannels>(count);
  return count;
}

}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// Finds the taps of deform_conv2d on the CPU, and samples tiles of columns with them.
#if defined(BEVOPS_OPS_SAMPLING_DEFORM_CONV_SAMPLER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BEVOPS_OPS_SAMPLING_DEFORM_CONV_SAMPLER_INL_H
#undef BEVOPS_OPS_SAMPLING_DEFORM_CONV_SAMPLER_INL_H
#else
#define BEVOPS_OPS_SAMPLING_DEFORM_CONV_SAMPLER_INL_H
#endif

#include "cpu/simd-inl.h"
#include "cpu/tile_sums.h"
#include "ops/sampling/common/cpu.h"
#include "ops/sampling/common/interpolation.h"
#include "ops/sampling/common/level_table-inl.h"
#include "ops/sampling/deform_conv/cpu_plan.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {

using deform_conv::ConvProblem;

#include "ops/sampling/deform_conv/point.inc"

// An image is a view, and its samples are the output pixels of one tap after another.
template <class Real>
class MovedTapSampler : public Sampler<Real> {
  using D = hn::ScalableTag<Real>;
  using V = hn::Vec<D>;

 public:
  MovedTapSampler(const ConvProblem& conv, const deform_conv::Operands& operands)
      : conv_(conv), operands_(operands) {}

  void expect(int64_t /*view*/, Range /*samples*/) const override {}

  Taps<Real> find_taps(const SampleTile<Real>& tile) const override {
    const int64_t pitch = pitch_of(tile);
    auto* const points = reinterpret_cast<Real*>(tile.locations);
    for_each_run(tile.samples, [&](int64_t tap, Range pixels, int64_t at) {
      place_points(tile.image, tap, pixels, points + at, pitch);
    });
    for (int64_t field = 0; field < 3; ++field)
      std::fill(points + (field * pitch) + tile.samples.size(), points + ((field + 1) * pitch), 0);
    for_each_vector(tile, [=, rows = tile.tap_rows, to = tile.tap_weights](
                              int64_t s, const BilinearPoint<V>& point) HWY_ATTR {
      V keys[kTapsPerPoint];
      V weights[kTapsPerPoint];
      point.find_taps(keys, weights);
      for (int tap = 0; tap < kTapsPerPoint; ++tap) {
        hn::StoreU(to_integers(keys[tap]), hn::RebindToSigned<D>(), rows + (tap * pitch) + s);
        hn::StoreU(weights[tap], D(), to + (tap * pitch) + s);
      }
    });
    return {tile.tap_rows, tile.tap_weights, tile.samples.size(), kTapsPerPoint, 1, pitch};
  }

  // They take the place of the taps' weights and of the mask.
  Sampler<Real>::Grads parameter_grads(const SampleTile<Real>& tile) const override {
    const int64_t pitch = pitch_of(tile);
    Real* const of_mask = reinterpret_cast<Real*>(tile.locations) + (2 * pitch);
    Real* const of_offsets = tile.tap_weights;
    for_each_vector(
        tile, [=, from = tile.tap_products](int64_t s, const BilinearPoint<V>& point) HWY_ATTR {
          V products[kTapsPerPoint];
          for (int tap = 0; tap < kTapsPerPoint; ++tap)
            products[tap] = hn::LoadU(D(), from + (tap * pitch) + s);
          const SampleGradient<V> grad = point.gradient(products);
          hn::StoreInterleaved2(grad.y, grad.x, D(), of_offsets + (2 * s));
          hn::StoreU(grad.factor, D(), of_mask + s);
        });
    return {of_offsets, of_mask};
  }

  // Every channel of one tap of these pixels, in the worker's scratch.
  Matrix sample_columns(const deform_conv::ColumnsPlan& plan, const Job& job, int64_t worker,
                        const ConstImages& input, int64_t image, int64_t tap, Range pixels) const {
    const int64_t width = conv_.view_channels;
    auto* const outside = job.at<Real>(plan.outside, worker);
    auto* const columns = job.at<Real>(plan.columns, worker);
    std::fill_n(outside, width, Real{0});
    const int64_t first = tap * conv_.outputs();
    SampleTile<Real> tile{.samples = {first + pixels.begin, first + pixels.end},
                          .locations = job.bytes_at(plan.locations, worker),
                          .tap_rows = job.at<RowIndex<Real>>(plan.tap_rows, worker),
                          .tap_weights = job.at<Real>(plan.tap_weights, worker)};
    const ConstMatrix rows = input[image];
    // Rows of two or three channels are too narrow for a vector.
    const int64_t step = width < 4 ? 1 : width;
    Taps<Real> taps;
    for (int64_t channel = 0; channel < conv_.channels; channel += step) {
      tile.image = (image * conv_.offset_groups) + (channel / width);
      if (channel % width == 0) taps = find_taps(tile);
      kernels_.gather(
          taps, {reinterpret_cast<const Real*>(rows.data) + channel, rows.row_stride, outside},
          step, {columns + channel, plan.pitch});
    }
    return matrix_of(columns, plan.pitch);
  }

 protected:
  static int64_t pitch_of(const SampleTile<Real>& tile) {
    return round_up(tile.samples.size(), kMaxLanes);
  }

  // Calls visit(tap, pixels, their place among the samples) for each tap that has some.
  template <class Visit>
  void for_each_run(Range samples, Visit visit) const {
    const int64_t outputs = conv_.outputs();
    for (int64_t s = samples.begin; s < samples.end;) {
      const Range pixels{s % outputs, std::min(outputs, (s % outputs) + samples.end - s)};
      visit(s / outputs, pixels, s - samples.begin);
      s += pixels.size();
    }
  }

  const ConvProblem& conv_;

 private:
  // Their y, x and mask, `pitch` apart.
  void place_points(int64_t view, int64_t tap, Range pixels, Real* points, int64_t pitch) const {
    const Extent column{pixels.size(), 1};
    for (const int64_t axis : {0, 1}) {
      bevops::copy_matrix(operands_.offsets[view].from(pixels.begin, (2 * tap) + axis),
                          matrix_of(points + (axis * pitch), 1), column);
    }
    if (operands_.mask.first.data == nullptr) {
      std::fill_n(points + (2 * pitch), pixels.size(), Real{1});
    } else {
      bevops::copy_matrix(operands_.mask[view].from(pixels.begin, tap),
                          matrix_of(points + (2 * pitch), 1), column);
    }
    const deform_conv::ConvAxis x = conv_.x;
    for (int64_t pixel = pixels.begin; pixel < pixels.end;) {
      const int64_t first = pixel % x.outputs;
      const auto count = static_cast<int>(std::min(x.outputs - first, pixels.end - pixel));
      const auto top = static_cast<Real>(conv_.y.position(pixel / x.outputs, tap / x.taps));
      const auto left = static_cast<Real>(x.position(first, tap % x.taps));
      const auto stride = static_cast<Real>(x.stride);
      Real* const line = points + (pixel - pixels.begin);
      for (int i = 0; i < count; ++i) {
        line[i] += top;
        line[pitch + i] += left + (static_cast<Real>(i) * stride);
      }
      pixel += count;
    }
  }

  template <class Visit>
  HWY_INLINE HWY_FLATTEN void for_each_vector(const SampleTile<Real>& tile, Visit visit) const {
    const auto image = LevelBounds<V>::of({conv_.y.size, conv_.x.size, 0});
    const auto* const points = reinterpret_cast<const Real*>(tile.locations);
    const int64_t pitch = pitch_of(tile);
    for (int64_t s = 0, count = tile.samples.size(); s < count; s += kLanes<D>) {
      visit(s, moved_tap(image, hn::LoadU(D(), points + s), hn::LoadU(D(), points + pitch + s),
                         hn::LoadU(D(), points + (2 * pitch) + s)));
    }
  }

  const deform_conv::Operands& operands_;
  RowKernels<Real> kernels_ = row_kernels<Real>();
};

}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

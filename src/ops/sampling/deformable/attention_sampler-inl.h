// The sampler of ms_deform_attn. It lists every point.
#if defined(BEVOPS_OPS_DEFORMABLE_ATTENTION_SAMPLER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BEVOPS_OPS_DEFORMABLE_ATTENTION_SAMPLER_INL_H
#undef BEVOPS_OPS_DEFORMABLE_ATTENTION_SAMPLER_INL_H
#else
#define BEVOPS_OPS_DEFORMABLE_ATTENTION_SAMPLER_INL_H
#endif

#include "ops/sampling/deformable/point_sampler-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {

template <class Real>
class AttentionSampler final : public PointSampler<Real> {
  using PointSampler<Real>::points_, PointSampler<Real>::operands_, PointSampler<Real>::locations_;

 public:
  explicit AttentionSampler(const Job& job)
      : PointSampler<Real>(job),
        weights_{
            operands_.weights, {job.input(pyramid::form(job.call).weights), 3, 4}, points_.count} {}

  static int64_t scratch_bytes(const deformable::Points& points) {
    return checked_product(points.count, 3 * sizeof(Real));
  }

  void expect(int64_t image, Range samples) const override {
    locations_.expect(image, samples);
    weights_.expect(image, samples);
  }

  Taps<Real> find_taps(const SampleTile<Real>& tile) const override {
    const PointList<Real> list = list_in(tile);
    locations_.load(tile.image, tile.samples, list.locations);
    weights_.load(tile.image, tile.samples, list.weights);
    list.find_taps(tile);
    const int64_t taps = kTapsPerPoint * points_.count;
    return {tile.tap_rows, tile.tap_weights, tile.samples.size(), taps, taps, 1};
  }

  Sampler<Real>::Grads parameter_grads(const SampleTile<Real>& tile) const override {
    const PointList<Real> list = list_in(tile);
    list.replace_with_gradients(tile);
    return {list.locations, list.weights};
  }

 private:
  PointList<Real> list_in(const SampleTile<Real>& tile) const {
    const int64_t count = tile.samples.size() * points_.count;
    auto* const scratch = reinterpret_cast<Real*>(tile.locations);
    return {count, scratch, scratch + (2 * round_up(count, kMaxLanes)), this->levels_.columns()};
  }

  SampleParameters weights_;
};

}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// geometric_kernel_attention on the CPU: each batch and head is an image for ops/sampling, and
// each query a sample. Keys are found here, with lanes across taps.
#include "ops/sampling/cpu.h"

#include <limits>
#include <vector>

#include "core/dispatch.h"
#include "cpu/lanes.h"
#include "ops/geometric_kernel_attention/attention.h"
#include "ops/sampling/levels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/geometric_kernel_attention/cpu.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {
namespace {

#include "ops/geometric_kernel_attention/key.inc"

// A [B,rows,H,...] array, as a matrix for each batch and head.
template <class AnyArray>
auto heads_of(const AnyArray& array, const ArraySpec& spec) {
  return BasicImages{matrix_of(array, spec.strides[1], merged_stride(spec, 3, spec.rank() - 1)),
                     spec.strides[0], spec.shape[2], spec.strides[2]};
}

// The same for a [B,Q,H*D] array.
template <class AnyArray>
auto joined_heads_of(const AnyArray& array, const ArraySpec& spec, const ArraySpec& value) {
  return BasicImages{matrix_of(array, spec.strides[1], spec.strides[2]), spec.strides[0],
                     value.shape[2], value.shape[3] * spec.strides[2]};
}

template <class Real>
class KeySampler final : public Sampler<Real> {
  // Doubles hold every key, and every location that clamping does not change, exactly.
  using D = hn::ScalableTag<double>;
  using V = hn::Vec<D>;

 public:
  KeySampler(const Job& job, kernel_attention::Inputs inputs, int64_t taps)
      : taps_(taps),
        locations_(heads_of(job.input(inputs.locations), job.input(inputs.locations))),
        weights_(heads_of(job.input(inputs.weights), job.input(inputs.weights))) {
    if (taps == 0) return;
    // Each tap's level, continued into the next query's taps so that a vector can start anywhere.
    const Levels levels(job.input(inputs.spatial_shapes), job.input(inputs.level_start_index));
    const int64_t points = taps / levels.size();
    bounds_.resize(4 * period());
    for (int64_t tap = 0; tap < period(); ++tap) {
      const Level level = levels[tap % taps / points];
      double* field = &bounds_[tap];
      for (const int64_t value : {level.start, level.width, level.width - 1, level.height - 1}) {
        *field = static_cast<double>(value);
        field += period();
      }
    }
  }

  // Only a NaN location is outside.
  Real outside_value() const override { return std::numeric_limits<Real>::quiet_NaN(); }

  Taps<Real> find_taps(const SampleTile<Real>& tile) const override {
    const int64_t queries = tile.samples.size();
    auto* const points = reinterpret_cast<double*>(tile.locations);
    copy_matrix(locations_[tile.image].from(tile.samples.begin), matrix_of(points, 2 * taps_),
                {queries, 2 * taps_});
    copy_matrix(weights_[tile.image].from(tile.samples.begin), matrix_of(tile.tap_weights, taps_),
                {queries, taps_});
    if (taps_ > 0) find_keys(points, queries * taps_, tile.tap_rows);
    return {tile.tap_rows, tile.tap_weights, queries, taps_, taps_, 1};
  }

  const Real* parameter_grads(const SampleTile<Real>& tile) const override {
    return tile.tap_products;
  }

 private:
  int64_t period() const { return taps_ + kMaxLanes; }

  void find_keys(const double* points, int64_t count, int64_t* keys) const {
    const D d;
    const int64_t taps = taps_;
    const int64_t stride = period();
    const int64_t step = kLanes<D> % taps;
    const double* const bounds = bounds_.data();
    int64_t tap = 0;
    for (int64_t i = 0; i < count; i += kLanes<D>) {
      const double* at = bounds + tap;
      const LevelBounds<V> level{hn::LoadU(d, at), hn::LoadU(d, at + stride),
                                 hn::LoadU(d, at + (2 * stride)), hn::LoadU(d, at + (3 * stride))};
      V x;
      V y;
      hn::LoadInterleaved2(d, points + (2 * i), x, y);
      store_int64(to_integers(find_key(level, x, y)), keys + i);
      tap += tap + step < taps ? step : step - taps;
    }
  }

  int64_t taps_;
  ConstImages locations_;
  ConstImages weights_;
  std::vector<double> bounds_;
};

void forward(const SamplingPlan& plan, const Job& job) {
  const ArrayView& value = job.input(kernel_attention::kForward.value);
  const Array& output = job.outputs[0];
  with_real_type(plan.problem.real, [&]<class Real>() {
    run_sampling(plan, job, KeySampler<Real>(job, kernel_attention::kForward, plan.problem.taps),
                 heads_of(value, value), joined_heads_of(output, output.spec, value));
  });
}

void backward(const SamplingPlan& plan, const Job& job) {
  const auto& options = job.call.options<AttentionBackwardOptions>();
  const ArrayView& grad = job.input(kernel_attention::kBackward.grad);
  const ArrayView& value = job.input(kernel_attention::kBackward.value);
  SamplingGradients gradients{.output = joined_heads_of(grad, grad, value)};
  if (options.value_grad) gradients.features = heads_of(job.outputs[0], job.outputs[0].spec);
  if (options.weights_grad) gradients.parameters = heads_of(job.outputs[1], job.outputs[1].spec);
  with_real_type(plan.problem.real, [&]<class Real>() {
    run_sampling_backward(plan, job,
                          KeySampler<Real>(job, kernel_attention::kBackward, plan.problem.taps),
                          heads_of(value, value), gradients);
  });
}

}  // namespace
}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bevops {
namespace {

HWY_EXPORT(forward);
HWY_EXPORT(backward);

SamplingProblem describe(SamplingPlan& plan, const Call& call, kernel_attention::Inputs inputs) {
  const ArraySpec& value = call.input(inputs.value);
  with_merged_axes(plan, call, inputs.locations, 3, 5);
  const ArraySpec weights = with_merged_axes(plan, call, inputs.weights, 3, 4);
  const int64_t taps = weights.shape[3] * weights.shape[4];
  return {
      .images = value.shape[0] * value.shape[2],
      .pixels = value.shape[1],
      .channels = value.shape[3],
      .samples = weights.shape[1],
      .taps = taps,
      .real = real_type_for(value.dtype, weights.dtype),
      .location_bytes = checked_product(taps, 2 * size_of(DType::kFloat64)),
      .features = {value.dtype, value.strides[3]},
      .sample_values = {value.dtype, 1},
      .feature_grads = {value.dtype, 1},
  };
}

void plan_forward(SamplingPlan& plan, const Call& call, const Platform& platform) {
  plan_sampling(plan, describe(plan, call, kernel_attention::kForward), platform);
}

void plan_backward(SamplingPlan& plan, const Call& call, const Platform& platform) {
  const auto& options = call.options<AttentionBackwardOptions>();
  const ArraySpec& grad = call.input(kernel_attention::kBackward.grad);
  SamplingProblem problem = describe(plan, call, kernel_attention::kBackward);
  problem.sample_values = {grad.dtype, grad.strides[2]};
  problem.feature_grad = options.value_grad;
  problem.parameter_grads = options.weights_grad ? problem.taps : 0;
  plan_sampling_backward(plan, problem, platform);
}

void run_forward(const SamplingPlan& plan, Job& job) { HWY_DYNAMIC_DISPATCH(forward)(plan, job); }
void run_backward(const SamplingPlan& plan, Job& job) { HWY_DYNAMIC_DISPATCH(backward)(plan, job); }

}  // namespace

Backend kernel_attention::cpu_forward() {
  return make_backend<SamplingPlan, plan_forward, run_forward>();
}
Backend kernel_attention::cpu_backward() {
  return make_backend<SamplingPlan, plan_backward, run_backward>();
}

}  // namespace bevops
#endif

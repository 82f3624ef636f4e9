// geometric_kernel_attention on the CPU: keys are found here, with lanes across taps, for
// ops/sampling to read.
#include "ops/sampling/common/cpu.h"

#include <limits>

#include "core/views/dispatch.h"
#include "cpu/vector_backend.h"
#include "ops/sampling/common/parameters.h"
#include "ops/sampling/geometric_kernel_attention/problem.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/sampling/geometric_kernel_attention/cpu.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "ops/sampling/common/level_table-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {
namespace {

using pyramid::heads_of;
using pyramid::joined_heads_of;

#include "ops/sampling/geometric_kernel_attention/key.inc"

template <class Real>
class KeySampler final : public Sampler<Real> {
  using D = hn::ScalableTag<Real>;
  using V = hn::Vec<D>;

 public:
  KeySampler(const Job& job, int64_t taps)
      : taps_(taps),
        locations_(parameters_of(job.input(pyramid::form(job.call).locations), 2 * taps)),
        weights_(parameters_of(job.input(pyramid::form(job.call).weights), taps)),
        levels_(pyramid::levels_of(job), job.input(pyramid::form(job.call).weights).shape[4]) {}

  // Only a NaN location is outside.
  Real outside_value() const override { return std::numeric_limits<Real>::quiet_NaN(); }

  void expect(int64_t image, Range samples) const override {
    locations_.expect(image, samples);
    weights_.expect(image, samples);
  }

  Taps<Real> find_taps(const SampleTile<Real>& tile) const override {
    const int64_t queries = tile.samples.size();
    auto* const points = reinterpret_cast<Real*>(tile.locations);
    locations_.load(tile.image, tile.samples, points);
    weights_.load(tile.image, tile.samples, tile.tap_weights);
    RowIndex<Real>* const keys = tile.tap_rows;
    levels_.columns().for_each_vector(queries * taps_, [=](int64_t i, const auto& level) HWY_ATTR {
      V x;
      V y;
      hn::LoadInterleaved2(D(), points + (2 * i), x, y);
      hn::StoreU(to_integers(find_key(level, x, y)), hn::RebindToSigned<D>(), keys + i);
    });
    return {tile.tap_rows, tile.tap_weights, queries, taps_, taps_, 1};
  }

  Sampler<Real>::Grads parameter_grads(const SampleTile<Real>& tile) const override {
    return {tile.tap_products};
  }

 private:
  static SampleParameters parameters_of(const ArrayView& array, int64_t count) {
    return {heads_of(array, array), {array, 3, array.rank() - 1}, count};
  }

  int64_t taps_;
  SampleParameters locations_;
  SampleParameters weights_;
  LevelTable<Real> levels_;
};

void forward(const SamplingPlan& plan, const Job& job) {
  const ArrayView& value = job.input(pyramid::form(job.call).value);
  const Array& output = job.outputs[0];
  with_real_type(plan.problem.real, [&]<class Real>() {
    run_sampling(plan, job, KeySampler<Real>(job, plan.problem.taps), heads_of(value, value),
                 joined_heads_of(output, output.spec, value.shape[2]));
  });
}

void backward(const SamplingPlan& plan, const Job& job) {
  const ArrayView& value = job.input(pyramid::form(job.call).value);
  with_real_type(plan.problem.real, [&]<class Real>() {
    run_sampling_backward(plan, job, KeySampler<Real>(job, plan.problem.taps),
                          heads_of(value, value), kernel_attention::gradients_of(job));
  });
}

}  // namespace
}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bevops {

BEVOPS_VECTOR_BACKEND(kernel_attention::cpu_forward, SamplingPlan, plan_described<forward_problem>,
                      forward)
BEVOPS_VECTOR_BACKEND(kernel_attention::cpu_backward, SamplingPlan,
                      plan_described<backward_problem>, backward)

}  // namespace bevops
#endif

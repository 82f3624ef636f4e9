// Runs a SamplingPlan. An operator supplies only a Sampler, which says where its taps are.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/runtime/job.h"
#include "cpu/matrix.h"
#include "cpu/rows.h"
#include "ops/sampling/common/plan.h"

namespace bevops {

// One worker's tile. Each array has room for kMaxLanes more samples than the tile holds.
template <class Real>
struct SampleTile {
  int64_t image = 0;
  Range samples;
  std::byte* locations = nullptr;  // SamplingProblem::location_bytes for each sample
  RowIndex<Real>* tap_rows = nullptr;
  Real* tap_weights = nullptr;
  Real* tap_products = nullptr;  // each tap's row times the output's gradient
  Real* parameter_grads = nullptr;
};

template <class Real>
class Sampler {
 public:
  using Grads = std::array<const Real*, kParameterKinds>;

  virtual ~Sampler() = default;

  // What every channel of row kOutside holds.
  virtual Real outside_value() const { return 0; }
  // Prefetches what find_taps will read for these samples.
  virtual void expect(int64_t image, Range samples) const = 0;
  // Fills the tile's tap_rows and tap_weights.
  virtual Taps<Real> find_taps(const SampleTile<Real>& tile) const = 0;
  // Fills `grad`, which is at 0, if the problem computes_output_grad.
  virtual void output_grad(const SampleTile<Real>& /*tile*/, Range /*channels*/,
                           Matrix /*grad*/) const {}
  // From tap_products, after find_taps. Each kind's are dense, and linear in the products.
  virtual Grads parameter_grads(const SampleTile<Real>& tile) const = 0;
};

template <class Real>
void run_sampling(const SamplingPlan& plan, const Job& job, const Sampler<Real>& sampler,
                  const ConstImages& features, const Images& output);

template <class Real>
void run_sampling_backward(const SamplingPlan& plan, const Job& job, const Sampler<Real>& sampler,
                           const ConstImages& features, const SamplingGradients& gradients);

}  // namespace bevops

// The deformable operators on the CPU: each has a Sampler for ops/sampling to read.
#include "ops/sampling/common/cpu.h"

#include "core/views/dispatch.h"
#include "cpu/vector_backend.h"
#include "ops/sampling/deformable/problem.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/sampling/deformable/cpu.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "ops/sampling/deformable/aggregation_sampler-inl.h"
#include "ops/sampling/deformable/attention_sampler-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {
namespace {

// Calls work<Sampler>().
template <class Work>
auto with_sampler(const deformable::Points& points, DType real, Work work) {
  return with_real_type(real, [&]<class Real>() {
    return points.aggregates ? work.template operator()<AggregationSampler<Real>>()
                             : work.template operator()<AttentionSampler<Real>>();
  });
}

int64_t scratch_bytes(const deformable::Points& points, DType real) {
  return with_sampler(points, real, [&]<class Chosen>() { return Chosen::scratch_bytes(points); });
}

void forward(const SamplingPlan& plan, const Job& job) {
  with_sampler(deformable::Points(job.call), plan.problem.real, [&]<class Chosen>() {
    const Chosen sampler(job);
    run_sampling(plan, job, sampler, sampler.features(), deformable::output_of(job));
  });
}

void backward(const SamplingPlan& plan, const Job& job) {
  with_sampler(deformable::Points(job.call), plan.problem.real, [&]<class Chosen>() {
    const Chosen sampler(job);
    run_sampling_backward(plan, job, sampler, sampler.features(), deformable::gradients_of(job));
  });
}

}  // namespace
}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bevops {
namespace {

HWY_EXPORT(scratch_bytes);

SamplingProblem with_scratch(SamplingProblem problem, const deformable::Points& points) {
  problem.location_bytes = HWY_DYNAMIC_DISPATCH(scratch_bytes)(points, problem.real);
  return problem;
}

SamplingProblem forward_with_scratch(Plan& plan, const Call& call) {
  return with_scratch(deformable::forward_problem(plan, call), deformable::Points(call));
}

SamplingProblem backward_with_scratch(Plan& plan, const Call& call) {
  return with_scratch(deformable::backward_problem(plan, call), deformable::Points(call));
}

}  // namespace

BEVOPS_VECTOR_BACKEND(deformable::cpu_forward, SamplingPlan, plan_described<forward_with_scratch>,
                      forward)
BEVOPS_VECTOR_BACKEND(deformable::cpu_backward, SamplingPlan, plan_described<backward_with_scratch>,
                      backward)

}  // namespace bevops
#endif

#include "ops/sampling/common/sorted_scatter.cuh"

#include "core/views/dispatch.h"

namespace bevops::gpu {
namespace {

template <class Real>
struct OrderTaps {
  Groups groups;
  Divisor taps, samples;
  const Real* weights;
  uint32_t* ordered_samples;
  Real* ordered_weights;

  __device__ void operator()(int64_t block) const {
    const int64_t place = thread_in_grid(block);
    if (place >= groups.keys.size) return;
    const uint32_t tap = groups.order[place];
    ordered_samples[place] =
        static_cast<uint32_t>(samples.divide(taps.divide(tap).quotient).remainder);
    ordered_weights[place] = weights[tap];
  }
};

}  // namespace

void add_listed_taps(const SamplingPlan& plan, const Job& job, const SortedChunk& chunk,
                     const SamplingGradients& gradients) {
  const SamplingProblem& problem = plan.problem;
  const SortedTapsPlan& sorted = plan.sorted;
  const int64_t taps = chunk.images.size() * chunk.samples.size() * problem.taps;
  const IndexVector pixels(ArrayView(job.at(sorted.pixels), {taps}));
  const Groups groups = group_by(sorted.groups, job, pixels, chunk.images.size() * problem.pixels);
  auto* const samples = job.at<uint32_t>(sorted.ordered_samples);
  with_real_type(problem.real, [&]<class Real>() {
    launch(job,
           OrderTaps<Real>{groups, problem.taps, chunk.samples.size(), job.at<Real>(sorted.weights),
                           samples, job.at<Real>(sorted.ordered_weights)},
           blocks_for(taps));
  });
  ConstImages grad = gradients.output;
  grad.first = grad.first.from(chunk.samples.begin);
  sum_segments(sorted.segments, job,
               {.groups = groups,
                .rows = samples,
                .source = grad,
                .source_rows = chunk.samples.size(),
                .images = chunk.images},
               job.bytes_at(sorted.ordered_weights), SumKind::kAdded, gradients.features);
}

}  // namespace bevops::gpu

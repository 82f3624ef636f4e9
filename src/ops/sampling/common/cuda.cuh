// Runs a SamplingProblem on CUDA, with a Sampler as kernels.cuh describes.
#pragma once

#include "core/views/dispatch.h"
#include "cuda/copy.h"
#include "ops/sampling/common/kernels.cuh"
#include "ops/sampling/common/sorted_scatter.cuh"

namespace bevops::gpu {

inline bool has_aligned_pixels(const SamplingPlan& plan, const ConstImages& features) {
  return has_aligned_rows(features, std::max(plan.problem.images, plan.problem.source_images),
                          plan.problem.pixels);
}

// Calls work(channels) with the planned form. A plan sees no addresses, so arrays that turn out not
// to be `aligned` are taken as spaced channels.
template <bool kBackward, class Work>
void with_channels(const SamplingPlan& plan, bool aligned, const ConstImages& sample_values,
                   Work work) {
  const SamplingProblem& problem = plan.problem;
  if (!plan.in_packs || !aligned) {
    return with_real_type(problem.real, [&]<class Real>() {
      work(SpacedChannels<Real>{problem.channels, 1 << plan.team_shift});
    });
  }
  const bool samples_in_packs = has_aligned_rows(sample_values, problem.images, problem.samples) &&
                                plan.padded_channels == problem.channels &&
                                sample_values.first.dtype == problem.features.dtype;
  with_float_type(problem.features.dtype, [&]<class T>() {
    work(PackedChannels<T, pack_size(sizeof(T), kBackward)>{problem.channels, samples_in_packs});
  });
}

template <class Kernel>
void launch_teams(const SamplingPlan& plan, const Job& job, const Kernel& kernel) {
  launch(job, kernel, plan.split.tasks, Kernel::SampleTaps::shared_bytes(plan.team_shift));
}

// A dense channels-last array in the workspace.
inline Images workspace_images(const SamplingPlan& plan, const Job& job, const NumberRegion& region,
                               DType dtype) {
  return {{job.bytes_at(region), dtype, plan.padded_channels, 1},
          plan.problem.pixels * plan.padded_channels};
}

inline ConstImages readable_features(const SamplingPlan& plan, const Job& job,
                                     const ConstImages& features) {
  if (!plan.repacks) return features;
  const SamplingProblem& problem = plan.problem;
  const Images packed = workspace_images(plan, job, plan.packed_features, features.first.dtype);
  // Broadcast images are packed once, and then seen as often as they came.
  ConstImages distinct = features;
  distinct.inner_size = problem.distinct_adjacent();
  copy_images(job, distinct, packed, problem.distinct_images(), {problem.pixels, problem.channels},
              plan.padded_channels);
  const int64_t image = packed.outer_stride;
  return {packed.first, problem.same_in_batch ? 0 : distinct.inner_size * image,
          problem.adjacent_images, problem.same_when_adjacent ? 0 : image};
}

// make_sampler<Real>() gives the Sampler.
template <class MakeSampler>
void run_sampling(const SamplingPlan& plan, const Job& job, MakeSampler make_sampler,
                  const ConstImages& given, const Images& output) {
  const ConstImages features = readable_features(plan, job, given);
  with_channels<false>(plan, has_aligned_pixels(plan, features), output,
                       [&]<class Channels>(Channels channels) {
                         auto sampler = make_sampler.template operator()<typename Channels::Real>();
                         launch_teams(plan, job,
                                      Gather<Channels, decltype(sampler)>{
                                          channels, sampler, SampleTiles(plan), features, output});
                       });
}

// A backward pass whose samples may come in several rounds, which all add to the same features.
class BackwardRounds {
 public:
  BackwardRounds(const SamplingPlan& plan, const Job& job, const ConstImages& features,
                 const Images& feature_grads)
      : plan_(plan),
        job_(job),
        features_(readable_features(plan, job, features)),
        feature_grads_(feature_grads),
        sums_(feature_grads) {
    const SamplingProblem& problem = plan.problem;
    if (!problem.feature_grad) return;
    if (!plan.sums_in_place) sums_ = workspace_images(plan, job, plan.feature_sums, problem.real);
    // Outputs are dense, in whatever order.
    clear(job, sums_.first.data,
          problem.images * problem.pixels * plan.padded_channels * size_of(problem.real));
  }

  template <class MakeSampler>
  void run(MakeSampler make_sampler, SamplingGradients gradients) const {
    const SamplingProblem& problem = plan_.problem;
    const bool reads_features = problem.parameter_grads() > 0;
    gradients.features = sums_;
    const bool aligned = (!reads_features || has_aligned_pixels(plan_, features_)) &&
                         (!problem.feature_grad || has_aligned_pixels(plan_, sums_));
    with_channels<true>(plan_, aligned, gradients.output, [&]<class Channels>(Channels channels) {
      auto sampler = make_sampler.template operator()<typename Channels::Real>();
      const bool scatters = problem.feature_grad && !problem.deterministic;
      if (scatters || reads_features) {
        launch_teams(plan_, job_,
                     Backward<Channels, decltype(sampler)>{
                         channels,
                         sampler,
                         SampleTiles(plan_),
                         scatters,
                         reads_features,
                         features_,
                         gradients.output,
                         sums_,
                         {gradients.parameters[0], gradients.parameters[1]}});
      }
      if (plan_.sorted.images > 0)
        scatter_in_order<typename Channels::Real>(plan_, job_, sampler, gradients);
    });
  }

  void finish() const {
    const SamplingProblem& problem = plan_.problem;
    if (problem.feature_grad && !plan_.sums_in_place)
      copy_images(job_, sums_, feature_grads_, problem.images, {problem.pixels, problem.channels});
  }

 private:
  const SamplingPlan& plan_;
  const Job& job_;
  ConstImages features_;
  Images feature_grads_, sums_;
};

template <class MakeSampler>
void run_sampling_backward(const SamplingPlan& plan, const Job& job, MakeSampler make_sampler,
                           const ConstImages& features, const SamplingGradients& gradients) {
  const BackwardRounds rounds(plan, job, features, gradients.features);
  rounds.run(make_sampler, gradients);
  rounds.finish();
}

}  // namespace bevops::gpu

// Runs a SamplingProblem on CUDA. An operator supplies only a Sampler, which has
//
//   kOutsideIsNaN            what row kOutside holds: NaN, or else 0
//   locate(image, sample)    returns a sample that has, for a whole team to call together:
//     for_each_tap(team, visit)                  calls visit(tap, row, weight) in every lane
//     write_parameter_grads(team, multiply, to)  where multiply(rows, products) takes arrays, and
//                                                multiplies each row by the output's gradient
//
// shared_points.cuh has those two for samples that are lists of points.
#pragma once

#include <limits>

#include "cuda/launch.cuh"
#include "cuda/primitives.h"
#include "ops/sampling/channels.cuh"
#include "ops/sampling/sorted_scatter.cuh"

namespace bevops::gpu {

// Where one sample's gradients go, for each kind of parameter.
using ParameterRows = Matrix[kParameterKinds];

// A team takes one sample of one image.
struct SampleTeam : Team {
  struct Sizes {
    int64_t images, samples;
    int shift;
  };
  static Sizes sizes_of(const SamplingPlan& plan) {
    return {plan.problem.images, plan.problem.samples, plan.team_shift};
  }

  __device__ SampleTeam(int64_t block, const Sizes& sizes)
      : Team(block, sizes.shift),
        image(item / sizes.samples),
        sample(item - (image * sizes.samples)) {}

  int64_t image, sample;
};

template <class Sampler, class Real>
BEVOPS_LANEWISE Real outside_value() {
  return Sampler::kOutsideIsNaN ? std::numeric_limits<Real>::quiet_NaN() : 0;
}

template <class Channels, class Sampler>
struct Gather {
  using Real = typename Channels::Real;

  Channels channels;
  Sampler sampler;
  SampleTeam::Sizes sizes;
  ConstImages features;
  Images output;

  __device__ void operator()(int64_t block) const {
    const SampleTeam team(block, sizes);
    if (team.image >= sizes.images) return;
    const auto located = sampler.locate(team.image, team.sample);
    const ConstMatrix pixels = features[team.image];
    const Matrix to = output[team.image].from(team.sample);
    for (int64_t first = 0; first < channels.count; first += team.size * Channels::kSize) {
      // Spare lanes repeat the first lane's reads, since they must still help to find taps.
      const int64_t wanted = first + (team.lane * Channels::kSize);
      const int64_t channel = wanted < channels.count ? wanted : first;
      typename Channels::Values sum = {};
      located.for_each_tap(team, [&](int64_t /*tap*/, int64_t row, Real weight) {
        typename Channels::Values values;
        BEVOPS_UNROLL
        for (Real& value : values.at) value = outside_value<Sampler, Real>();
        if (row != kOutside) values = Channels::load_pixel(pixels, row, channel);
        add_scaled(sum, weight, values);
      });
      if (wanted < channels.count) channels.store_sample(to, channel, sum);
    }
  }
};

template <class Channels, class Sampler>
struct Backward {
  using Real = typename Channels::Real;

  Channels channels;
  Sampler sampler;
  SampleTeam::Sizes sizes;
  bool scatters, finds_parameter_grads;
  ConstImages features;
  SamplingGradients gradients;  // the features' are sums of the real type

  __device__ void operator()(int64_t block) const {
    const SampleTeam team(block, sizes);
    if (team.image >= sizes.images) return;
    const auto located = sampler.locate(team.image, team.sample);
    const ConstMatrix grad = gradients.output[team.image].from(team.sample);
    if (scatters) scatter(team, located, grad, gradients.features[team.image]);
    if (!finds_parameter_grads) return;
    const ConstMatrix pixels = features[team.image];
    located.write_parameter_grads(
        team,
        [&](const auto& rows, auto& products) { multiply(team, grad, pixels, rows, products); },
        {gradients.parameters[0][team.image].from(team.sample),
         gradients.parameters[1][team.image].from(team.sample)});
  }

  template <class Located>
  BEVOPS_LANEWISE void scatter(const Team& team, const Located& located, const ConstMatrix& grad,
                               const Matrix& sums) const {
    for (int64_t first = 0; first < channels.count; first += team.size * Channels::kSize) {
      const int64_t channel = first + (team.lane * Channels::kSize);
      const bool active = channel < channels.count;
      const auto values = channels.load_sample(grad, active ? channel : first);
      Real* const column = reinterpret_cast<Real*>(sums.data) + (channel * sums.column_stride);
      located.for_each_tap(team, [&](int64_t /*tap*/, int64_t row, Real weight) {
        if (!active || row == kOutside) return;
        typename Channels::Values share = {};
        add_scaled(share, weight, values);
        atomic_add(column + (row * sums.row_stride), share);
      });
    }
  }

  template <int kRows>
  BEVOPS_LANEWISE void multiply(const Team& team, const ConstMatrix& grad,
                                const ConstMatrix& pixels, const int64_t (&rows)[kRows],
                                Real (&products)[kRows]) const {
    BEVOPS_UNROLL
    for (int i = 0; i < kRows; ++i)
      products[i] = rows[i] == kOutside ? outside_value<Sampler, Real>() : 0;
    for (int64_t channel = team.lane * Channels::kSize; channel < channels.count;
         channel += team.size * Channels::kSize) {
      const auto values = channels.load_sample(grad, channel);
      BEVOPS_UNROLL
      for (int i = 0; i < kRows; ++i) {
        if (rows[i] == kOutside) continue;
        const auto pixel = Channels::load_pixel(pixels, rows[i], channel);
        BEVOPS_UNROLL
        for (int c = 0; c < Channels::kSize; ++c)
          products[i] = MulAdd(values.at[c], pixel.at[c], products[i]);
      }
    }
    BEVOPS_UNROLL
    for (int i = 0; i < kRows; ++i) products[i] = team.sum(products[i]);
  }
};

// A dense channels-last array in the workspace.
inline Images workspace_images(const SamplingPlan& plan, const Job& job, Region region,
                               DType dtype) {
  return {{job.at<std::byte>(region), dtype, plan.padded_channels, 1},
          plan.problem.pixels * plan.padded_channels};
}

inline ConstImages readable_features(const SamplingPlan& plan, const Job& job,
                                     const ConstImages& features) {
  if (!plan.repacks) return features;
  const SamplingProblem& problem = plan.problem;
  const Images packed = workspace_images(plan, job, plan.packed_features, features.first.dtype);
  copy_images(job, features, packed, problem.images, {problem.pixels, problem.channels},
              plan.padded_channels);
  return packed;
}

// make_sampler<Real>() gives the Sampler.
template <class MakeSampler>
void run_sampling(const SamplingPlan& plan, const Job& job, MakeSampler make_sampler,
                  const ConstImages& given, const Images& output) {
  const ConstImages features = readable_features(plan, job, given);
  with_channels(plan, has_aligned_rows(features), output, [&]<class Channels>(Channels channels) {
    const auto sampler = make_sampler.template operator()<typename Channels::Real>();
    launch(job,
           Gather<Channels, decltype(sampler)>{channels, sampler, SampleTeam::sizes_of(plan),
                                               features, output},
           plan.split.tasks);
  });
}

template <class MakeSampler>
void run_sampling_backward(const SamplingPlan& plan, const Job& job, MakeSampler make_sampler,
                           const ConstImages& given, const SamplingGradients& gradients) {
  const SamplingProblem& problem = plan.problem;
  const bool reads_features = problem.parameter_grads() > 0;
  const ConstImages features = readable_features(plan, job, given);
  SamplingGradients summed = gradients;
  if (problem.feature_grad) {
    if (!plan.sums_in_place)
      summed.features = workspace_images(plan, job, plan.feature_sums, problem.real);
    // Outputs are dense, in whatever order.
    clear(job, summed.features.first.data,
          problem.images * problem.pixels * plan.padded_channels * size_of(problem.real));
  }

  const bool aligned = (!reads_features || has_aligned_rows(features)) &&
                       (!problem.feature_grad || has_aligned_rows(summed.features));
  with_channels(plan, aligned, gradients.output, [&]<class Channels>(Channels channels) {
    const auto sampler = make_sampler.template operator()<typename Channels::Real>();
    const bool scatters = problem.feature_grad && !problem.deterministic;
    if (scatters || reads_features) {
      launch(job,
             Backward<Channels, decltype(sampler)>{channels, sampler, SampleTeam::sizes_of(plan),
                                                   scatters, reads_features, features, summed},
             plan.split.tasks);
    }
    if (plan.sorted_samples > 0)
      scatter_in_order<typename Channels::Real>(plan, job, sampler, summed);
  });

  if (problem.feature_grad && !plan.sums_in_place) {
    copy_images(job, summed.features, gradients.features, problem.images,
                {problem.pixels, problem.channels});
  }
}

}  // namespace bevops::gpu

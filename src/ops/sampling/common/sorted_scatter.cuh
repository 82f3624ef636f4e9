// The features' gradient without atomics, and so with the same bits on every run: taps are sorted
// by pixel, and each pixel's taps are then summed as a segment.
#pragma once

#include "cuda/divisor.cuh"
#include "cuda/launch.cuh"
#include "ops/sampling/common/cuda_plan.h"

namespace bevops::gpu {

// These samples of each of these images. Its taps and its pixels are numbered from 0.
struct SortedChunk {
  Range images, samples;
};

template <class Real, class Sampler>
struct ListTaps {
  static constexpr int kTaps = Sampler::List::kTaps;

  SortedChunk chunk;
  Divisor points, samples;
  int64_t pixels_per_image;
  Sampler sampler;
  int64_t* pixels;
  Real* weights;

  __device__ void operator()(int64_t block) const {
    const auto [rest, point] = points.divide(thread_in_grid(block));
    const auto [image, sample] = samples.divide(rest);
    if (chunk.images.begin + image >= chunk.images.end) return;
    const auto taps =
        sampler.locate(sampler.in(chunk.images.begin + image), chunk.samples.begin + sample)
            .at(point);
    BEVOPS_UNROLL
    for (int tap = 0; tap < kTaps; ++tap) {
      const int64_t number = (thread_in_grid(block) * kTaps) + tap;
      const int64_t row = taps.rows.at[tap];
      pixels[number] = row == kOutside ? kOutside : (image * pixels_per_image) + row;
      weights[number] = taps.weights.at[tap];
    }
  }
};

// Of the taps that ListTaps left in the workspace.
void add_listed_taps(const SamplingPlan& plan, const Job& job, const SortedChunk& chunk,
                     const SamplingGradients& gradients);

template <class Real, class Sampler>
void scatter_in_order(const SamplingPlan& plan, const Job& job, const Sampler& sampler,
                      const SamplingGradients& gradients) {
  const SamplingProblem& problem = plan.problem;
  const SortedTapsPlan& sorted = plan.sorted;
  const int64_t points = problem.taps / Sampler::List::kTaps;
  for (int64_t i = 0; i < ceil_div(problem.images, sorted.images); ++i) {
    for (int64_t j = 0; j < ceil_div(problem.samples, sorted.samples); ++j) {
      const SortedChunk chunk{piece(i, sorted.images, problem.images),
                              piece(j, sorted.samples, problem.samples)};
      launch(job,
             ListTaps<Real, Sampler>{chunk, points, chunk.samples.size(), problem.pixels, sampler,
                                     job.at<int64_t>(sorted.pixels), job.at<Real>(sorted.weights)},
             blocks_for(chunk.images.size() * chunk.samples.size() * points));
      add_listed_taps(plan, job, chunk, gradients);
    }
  }
}

}  // namespace bevops::gpu

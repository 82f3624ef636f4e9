// The features' gradient without atomics, and so with the same bits on every run: taps are sorted
// by pixel, and one team adds up each pixel's taps in their original order.
#pragma once

#include "cuda/elements.cuh"
#include "cuda/primitives.h"
#include "cuda/warp.cuh"
#include "ops/sampling/cuda_plan.h"

namespace bevops::gpu {

// Samples and pixels are numbered through all images.
struct SortedChunk {
  Range samples;
  int64_t samples_per_image, pixels_per_image, taps_per_sample;
  uint64_t no_pixel;  // sorts last
};

template <class Real, class Sampler>
struct ListTaps {
  SortedChunk chunk;
  Sampler sampler;
  uint64_t* pixels;
  uint32_t* numbers;
  Real* weights;

  __device__ void operator()(int64_t block) const {
    constexpr int kTaps = Sampler::List::kTaps;
    const int64_t points = chunk.taps_per_sample / kTaps;
    const int64_t point = thread_in_grid(block);
    const int64_t sample = chunk.samples.begin + (point / points);
    if (sample >= chunk.samples.end) return;
    const int64_t image = sample / chunk.samples_per_image;
    const auto taps =
        sampler.locate(sampler.in(image), sample % chunk.samples_per_image).at(point % points);
    BEVOPS_UNROLL
    for (int tap = 0; tap < kTaps; ++tap) {
      const int64_t number = (point * kTaps) + tap;
      const int64_t row = taps.rows.at[tap];
      pixels[number] = row == kOutside ? chunk.no_pixel : (image * chunk.pixels_per_image) + row;
      numbers[number] = static_cast<uint32_t>(number);
      weights[number] = taps.weights.at[tap];
    }
  }
};

template <class Real>
struct AddSortedTaps {
  SortedChunk chunk;
  SortedPairs<uint64_t> sorted;
  const Real* weights;
  int64_t count, channels;
  int team_shift;
  SamplingGradients gradients;

  __device__ void operator()(int64_t block) const {
    const Team team(block, team_shift);
    const int64_t first = team.item;
    if (first >= count) return;
    const uint64_t key = sorted.keys[first];
    if (key == chunk.no_pixel || (first > 0 && sorted.keys[first - 1] == key)) return;

    const int64_t image = static_cast<int64_t>(key) / chunk.pixels_per_image;
    const int64_t pixel = static_cast<int64_t>(key) % chunk.pixels_per_image;
    const ConstMatrix grad = gradients.output[image];
    const Matrix sums = gradients.features[image];
    const int64_t offset = chunk.samples.begin - (image * chunk.samples_per_image);
    for (int64_t channel = team.lane; channel < channels; channel += team.size) {
      Real sum = load<Real>(sums, pixel, channel);
      for (int64_t i = first; i < count && sorted.keys[i] == key; ++i) {
        const uint32_t number = sorted.values[i];
        const int64_t sample = offset + (number / static_cast<uint32_t>(chunk.taps_per_sample));
        sum = MulAdd(weights[number], load<Real>(grad, sample, channel), sum);
      }
      store(sums, pixel, channel, sum);
    }
  }
};

template <class Real, class Sampler>
void scatter_in_order(const SamplingPlan& plan, const Job& job, const Sampler& sampler,
                      const SamplingGradients& gradients) {
  const SamplingProblem& problem = plan.problem;
  const SortArrays<uint64_t> arrays = sort_arrays<uint64_t>(job, plan.tap_pixels, plan.tap_numbers);
  Real* const weights = job.at<Real>(plan.tap_weights);
  const int team_shift = shift_for(problem.channels, kWarpSize);
  const int64_t samples = problem.images * problem.samples;
  for (int64_t index = 0; index < ceil_div(samples, plan.sorted_samples); ++index) {
    const SortedChunk chunk{piece(index, plan.sorted_samples, samples), problem.samples,
                            problem.pixels, problem.taps,
                            static_cast<uint64_t>(problem.images * problem.pixels)};
    const int64_t count = chunk.samples.size() * problem.taps;
    launch(job, ListTaps<Real, Sampler>{chunk, sampler, arrays.keys[0], arrays.values[0], weights},
           blocks_for(count / Sampler::List::kTaps));
    const SortedPairs<uint64_t> sorted = sort_pairs(job, arrays, count, chunk.no_pixel);
    launch(
        job,
        AddSortedTaps<Real>{chunk, sorted, weights, count, problem.channels, team_shift, gradients},
        blocks_for(count << team_shift));
  }
}

}  // namespace bevops::gpu

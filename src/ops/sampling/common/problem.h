// What every sampling operator computes, on either back end:
//
//   output[image, sample, :] = sum over taps of weight * features[image, pixel, :]
#pragma once

#include <array>
#include <cstdint>

#include "core/views/joined_axes.h"
#include "core/views/layout.h"

namespace bevops {

// How the caller holds a matrix of pixels or samples by channels.
struct ChannelLayout {
  DType dtype = DType::kFloat32;
  int64_t channel_stride = 1;
  JoinedAxes rows;  // they always merge, except on the CPU
};

// A sample's parameters are what its taps come from. Their kinds are locations and weights, say.
inline constexpr size_t kParameterKinds = 2;

struct ParameterGrads {
  int64_t count = 0;      // per sample; 0 if they are not wanted
  int64_t shared_by = 1;  // this many images in a row use the same ones, so their gradients add up
};

struct SamplingProblem {
  int64_t images = 0;
  int64_t adjacent_images = 1;  // how many interleave their samples in memory, as heads do
  // Whether the features are broadcast over the batch, and over the adjacent images.
  bool same_in_batch = false;
  bool same_when_adjacent = false;
  // On CUDA, images may be regions that each name their features among this many.
  int64_t source_images = 0;
  int64_t pixels = 0;
  int64_t channels = 0;
  int64_t samples = 0;           // per image
  int64_t taps = 0;              // per sample
  double inside_share = 1;       // of the taps, as a guess
  DType real = DType::kFloat32;  // the type of weights and sums
  int64_t location_bytes = 0;    // the CPU scratch that a sample needs to find its taps
  ChannelLayout features;
  ChannelLayout sample_values;  // the output, or its gradient

  // The backward pass alone.
  bool backward = false;
  bool feature_grad = false;
  std::array<ParameterGrads, kParameterKinds> parameters;
  ChannelLayout feature_grads;
  bool computes_output_grad = false;  // on the CPU, by Sampler::output_grad
  bool deterministic = false;

  int64_t parameter_grads() const { return parameters[0].count + parameters[1].count; }

  // The images whose features are distinct, numbered among themselves.
  int64_t distinct_adjacent() const { return same_when_adjacent ? 1 : adjacent_images; }
  int64_t distinct_images() const {
    if (images == 0) return 0;
    if (source_images > 0) return same_in_batch ? 1 : source_images;
    return (same_in_batch ? 1 : images / adjacent_images) * distinct_adjacent();
  }
  int64_t distinct_of(int64_t image) const {
    return ((same_in_batch ? 0 : image / adjacent_images) * distinct_adjacent()) +
           (image % distinct_adjacent());
  }
  int64_t first_image_of(int64_t distinct) const {
    return (distinct / distinct_adjacent() * adjacent_images) + (distinct % distinct_adjacent());
  }
};

// An [N,C,...] array whose other axes merge, as a matrix of pixels by channels for each image.
template <class AnyArray>
auto images_of(const AnyArray& array, const ArraySpec& spec) {
  return BasicImages{matrix_of(array, merged_stride(spec, 2, spec.rank() - 1), spec.strides[1]),
                     spec.strides[0]};
}

// Float lanes count a side's pixels exactly, and the int32 lanes beside them an image's.
inline bool needs_double(const ArraySpec& images) {
  int64_t pixels = 1;
  for (int axis = 2; axis < images.rank(); ++axis) {
    if (images.shape[axis] >= 1 << 22) return true;
    pixels = checked_product(pixels, images.shape[axis]);
  }
  return pixels > INT32_MAX;
}

struct SamplingGradients {
  ConstImages output;
  Images features;
  std::array<Images, kParameterKinds> parameters;  // with no data if they are not wanted
};

}  // namespace bevops

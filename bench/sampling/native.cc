#include "bevops/sampling.h"

#include "workload.h"

namespace bevops::bench {
namespace {

// A smooth grid, as a warp gives.
Array slanted_grid(const Dims& shape) {
  const Array grid = uniform(shape, 0, {1});
  const auto across = [](int64_t i, int64_t size) {
    return (2 * static_cast<float>(i % size) / static_cast<float>(size)) - 1;
  };
  for (int64_t i = 0; i < grid.spec.elements() / 2; ++i) {
    const float x = across(i, shape[2]);
    const float y = across(i / shape[2], shape[1]);
    grid.as<float>()[2 * i] = x + (y / 10);
    grid.as<float>()[(2 * i) + 1] = y - (x / 10);
  }
  return grid;
}

template <bool kBackward>
void grid_sampling(benchmark::State& state) {
  const Array input =
      uniform({sized(state, 6), sized(state, 4), sized(state, 64), sized(state, 176)}, 0, {1});
  const Array grid = slanted_grid({sized(state, 6), sized(state, 5632), sized(state, 176), 2});
  if constexpr (kBackward) {
    const Array grad = grid_sample(input, grid);
    measure(state, [&] { return grid_sample_backward(grad, input, grid); });
  } else {
    measure(state, [&] { return grid_sample(input, grid); });
  }
}

template <bool kBackward>
void kernel_attention(benchmark::State& state) {
  const std::array<int64_t, 3> level = {sized(state, 15), sized(state, 25), 0};
  Dims taps{sized(state, 6), sized(state, 7137), sized(state, 4), 1, sized(state, 15)};
  const Array value = uniform({taps[0], level[0] * level[1], taps[2], sized(state, 64)}, 0, {1});
  const Array weights = uniform(taps, 0, {1});
  taps.push_back(2);
  const Array locations = uniform(taps, -2, {27, 17});
  const AttentionInputs inputs{value, {level.data(), {1, 2}}, {&level[2], {1}}, locations, weights};
  if constexpr (kBackward) {
    const Array grad = geometric_kernel_attention(inputs);
    measure(state, [&] { return geometric_kernel_attention_backward(grad, inputs); });
  } else {
    measure(state, [&] { return geometric_kernel_attention(inputs); });
  }
}

void volume_sampling(benchmark::State& state) {
  const Array input = uniform(
      {1, sized(state, 32), sized(state, 16), sized(state, 100), sized(state, 100)}, 0, {1});
  const Array grid =
      uniform({1, sized(state, 16), sized(state, 100), sized(state, 100), 3}, -1, {1});
  measure(state, [&] { return grid_sample(input, grid); });
}

// A modulated layer of a ResNet's third stage, on one camera.
template <bool kBackward>
void deformable_convolution(benchmark::State& state) {
  const int64_t channels = sized(state, 256);
  const auto planes = [&](int64_t count) {
    return Dims{1, count, sized(state, 58), sized(state, 100)};
  };
  const Array input = uniform(planes(channels), 0, {1});
  const Array offset = uniform(planes(18), -2, {2});
  const Array mask = uniform(planes(9), 0, {1});
  const Array weight = uniform({channels, channels, 3, 3}, -1, {1});
  const DeformConvInputs inputs{input, offset, weight, std::nullopt, mask};
  const DeformConvOptions options{.padding = {1, 1}};
  if constexpr (kBackward) {
    const Array grad = deform_conv2d(inputs, options);
    measure(state, [&] { return deform_conv2d_backward(grad, inputs, options); });
  } else {
    measure(state, [&] { return deform_conv2d(inputs, options); });
  }
}

template <bool kRotated, bool kBackward>
void aligned_regions(benchmark::State& state) {
  constexpr int64_t kColumns = kRotated ? 6 : 5;
  const Array input = uniform({1, sized(state, 256), sized(state, 100), sized(state, 152)}, 0, {1});
  std::vector<float> highs{0, 130, 80, 24, 24, 6};
  highs.resize(kColumns);
  const Array boxes = uniform({sized(state, 512), kColumns}, 0, highs);
  for (int64_t i = 0; !kRotated && i < boxes.spec.elements(); i += kColumns) {
    for (const int64_t column : {1, 2})
      boxes.as<float>()[i + column + 2] += boxes.as<float>()[i + column];
  }
  const RoiAlignOptions options{.output_size = {7, 7}, .sampling_ratio = 2, .aligned = true};
  const auto forward = [&] {
    return (kRotated ? roi_align_rotated_call : roi_align_call)(input, boxes, options).run()[0];
  };
  if constexpr (kBackward) {
    const Array grad = forward();
    const auto backward = kRotated ? roi_align_rotated_backward_call : roi_align_backward_call;
    measure(state, [&] { return backward(grad, input, boxes, options).run(); });
  } else {
    measure(state, forward);
  }
}

BENCHMARK(grid_sampling<false>)->Name("grid_sample")->Apply(both_sizes);
BENCHMARK(grid_sampling<true>)->Name("grid_sample_backward")->Apply(both_sizes);
BENCHMARK(kernel_attention<false>)->Name("kernel_attention")->Apply(both_sizes);
BENCHMARK(kernel_attention<true>)->Name("kernel_attention_backward")->Apply(both_sizes);
BENCHMARK(volume_sampling)->Name("grid_sample_3d")->Apply(both_sizes);
BENCHMARK(deformable_convolution<false>)->Name("deform_conv2d")->Apply(both_sizes);
BENCHMARK(deformable_convolution<true>)->Name("deform_conv2d_backward")->Apply(both_sizes);
BENCHMARK(aligned_regions<false, false>)->Name("roi_align")->Apply(both_sizes);
BENCHMARK(aligned_regions<false, true>)->Name("roi_align_backward")->Apply(both_sizes);
BENCHMARK(aligned_regions<true, false>)->Name("roi_align_rotated")->Apply(both_sizes);
BENCHMARK(aligned_regions<true, true>)->Name("roi_align_rotated_backward")->Apply(both_sizes);

}  // namespace
}  // namespace bevops::bench

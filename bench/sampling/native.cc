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

BENCHMARK(grid_sampling<false>)->Name("grid_sample")->Apply(both_sizes);
BENCHMARK(grid_sampling<true>)->Name("grid_sample_backward")->Apply(both_sizes);
BENCHMARK(kernel_attention<false>)->Name("kernel_attention")->Apply(both_sizes);
BENCHMARK(kernel_attention<true>)->Name("kernel_attention_backward")->Apply(both_sizes);

}  // namespace
}  // namespace bevops::bench

#include <cmath>

#include "support/backend_test.h"

namespace bevops::testing {
namespace {

struct Expected {
  std::vector<double> output, grad_value, grad_weights;
};

Expected naive(const Tensor& grad, const Tensor& value, const Tensor& shapes, const Tensor& starts,
               const Tensor& locations, const Tensor& weights) {
  const Dims& size = weights.view().shape;
  const int64_t keys = value.view().shape[1];
  const int64_t channels = value.view().shape[3];
  Expected expected{std::vector<double>(grad.values().size()),
                    std::vector<double>(value.values().size()),
                    std::vector<double>(weights.values().size())};
  for (int64_t tap = 0; tap < std::ssize(weights.values()); ++tap) {
    const int64_t level = tap / size[4] % size[3];
    const int64_t sum = tap / size[4] / size[3];
    const double x = std::clamp(std::trunc(locations[2 * tap]), 0.0, shapes[(2 * level) + 1] - 1);
    const double y = std::clamp(std::trunc(locations[(2 * tap) + 1]), 0.0, shapes[2 * level] - 1);
    const double key = starts[level] + (y * shapes[(2 * level) + 1]) + x;
    for (int64_t channel = 0; channel < channels; ++channel) {
      const int64_t to = (sum * channels) + channel;
      if (std::isnan(key)) {
        expected.output[to] = expected.grad_weights[tap] = NAN;
        continue;
      }
      const int64_t row =
          (((sum / size[2] / size[1] * keys) + std::lround(key)) * size[2]) + (sum % size[2]);
      const int64_t from = (row * channels) + channel;
      expected.output[to] += weights[tap] * value[from];
      expected.grad_value[from] += weights[tap] * grad[to];
      expected.grad_weights[tap] += value[from] * grad[to];
    }
  }
  return expected;
}

TEST_P(Backends, KernelAttentionMatchesANaiveOne) {
  for_seeds(80, [&] {
    const Dims size{
        random.integer(1, 2), random.pick({0, 1, 3, on_cuda() ? 4 : 30, on_cuda() ? 5 : 300}),
        random.integer(1, 3), random.integer(1, 3), random.integer(1, on_cuda() ? 5 : 15)};
    std::vector<int64_t> sides;
    std::vector<int64_t> firsts;
    int64_t keys = 0;
    for (int64_t level = 0; level < size[3]; ++level) {
      sides.insert(sides.end(), {random.integer(1, 6), random.integer(1, 6)});
      firsts.push_back(keys);
      keys += sides[2 * level] * sides[(2 * level) + 1];
    }
    const DType dtype = random.float_type();
    const int64_t channels = random.channels();
    const DType location_type =
        random.flip() ? random.float_type() : random.pick({DType::kInt32, DType::kInt64});
    const auto location = [&] {
      const bool odd = location_type < DType::kInt32 && random.integer(0, 200) == 0;
      return odd ? random.pick<double>({NAN, INFINITY, -1e30}) : random.real(-2, 8);
    };
    const Tensor value = uniform(dtype, {size[0], keys, size[2], channels}, -1, 1);
    const Tensor shapes = metadata({size[3], 2}, sides);
    const Tensor starts = metadata({size[3]}, firsts);
    const Tensor locations =
        tensor(location_type, {size[0], size[1], size[2], size[3], size[4], 2}, location);
    const Tensor weights = uniform(random.flip() ? dtype : random.float_type(), size, -1, 1);
    const Tensor grad = uniform(dtype, {size[0], size[1], size[2] * channels}, -1, 1);

    const Expected expected = naive(grad, value, shapes, starts, locations, weights);
    const AttentionInputs inputs{value, shapes, starts, locations, weights};
    EXPECT_TRUE(is_close(run(geometric_kernel_attention_call(inputs))[0], expected.output));
    const AttentionBackwardOptions options{random.integer(0, 4) > 0, random.integer(0, 4) > 0,
                                           random.integer(0, 3) == 0};
    const auto gradients = run(geometric_kernel_attention_backward_call(grad, inputs, options));
    EXPECT_TRUE(
        is_close(gradients[0], options.value_grad ? expected.grad_value : std::vector<double>()));
    EXPECT_TRUE(is_close(gradients[1],
                         options.weights_grad ? expected.grad_weights : std::vector<double>()));
  });
}

TEST_P(Backends, KernelAttentionRefusesALevelOutsideValue) {
  const Tensor value = uniform(DType::kFloat32, {1, 6, 1, 4}, -1, 1);
  const Tensor shapes = tensor(DType::kInt64, {1, 2}, [] { return 3; });
  const Tensor starts = metadata({1}, {0});
  const Tensor locations = uniform(DType::kFloat32, {1, 1, 1, 1, 1, 2}, 2, 3);
  const Tensor weights = uniform(DType::kFloat32, {1, 1, 1, 1, 1}, 0, 1);
  EXPECT_THAT(
      [&] { run(geometric_kernel_attention_call({value, shapes, starts, locations, weights})); },
      ::testing::ThrowsMessage<Error>(
          ::testing::HasSubstr("spatial_shapes and level_start_index must")));
}

}  // namespace
}  // namespace bevops::testing

#include <algorithm>

#include "support/backend_test.h"

namespace bevops::testing {
namespace {

struct Expected {
  std::vector<double> output, grad_depth, grad_features;
};

Expected naive(const Tensor& grad, const Tensor* depth, const Tensor& features,
               const std::array<Tensor, 3>& ranks) {
  const int64_t channels = grad.view().shape[1];
  const int64_t cells = grad.view().shape[2] * grad.view().shape[3] * grad.view().shape[4];
  Expected expected{std::vector<double>(grad.values().size()),
                    std::vector<double>(depth != nullptr ? depth->values().size() : 0),
                    std::vector<double>(features.values().size())};
  for (int64_t i = 0; i < std::ssize(ranks[0].values()); ++i) {
    const auto rank = [&](size_t kind) { return static_cast<int64_t>(ranks[kind][i]); };
    const double weight = depth != nullptr ? (*depth)[rank(0)] : 1;
    for (int64_t channel = 0; channel < channels; ++channel) {
      const int64_t from = (rank(1) * channels) + channel;
      const int64_t to = (((rank(2) / cells * channels) + channel) * cells) + (rank(2) % cells);
      expected.output[to] += weight * features[from];
      expected.grad_features[from] += weight * grad[to];
      if (depth != nullptr) expected.grad_depth[rank(0)] += features[from] * grad[to];
    }
  }
  return expected;
}

TEST_P(Backends, BevPoolMatchesANaiveOne) {
  for_seeds(on_cuda() ? 30 : 50, [&] {
    const Dims size{random.integer(1, 2), random.integer(1, 2), random.integer(1, 3),
                    random.integer(1, on_cuda() ? 3 : 20), random.channels()};
    const BevPoolOptions options{random.integer(1, 2),
                                 random.integer(1, 3),
                                 random.integer(1, on_cuda() ? 3 : 60),
                                 random.integer(0, 2) == 0,
                                 random.integer(0, 4) > 0,
                                 random.integer(0, 4) > 0,
                                 random.flip()};
    const int64_t entries = random.pick(
        {0, 1, 7, 40, 100, on_cuda() ? 20 : 2000, on_cuda() || size[4] > 4 ? 3 : 30'000});
    const auto ranks_below = [&](int64_t limit, bool sorted) {
      std::vector<double> values(entries);
      const int64_t low = random.flip() ? 0 : random.integer(0, limit - 1);
      for (double& value : values) value = static_cast<double>(random.integer(low, limit - 1));
      if (sorted) std::ranges::sort(values);
      auto next = values.begin();
      return tensor(random.pick({DType::kInt32, DType::kInt64}), {entries},
                    [&] { return *next++; });
    };
    const DType dtype = random.float_type();
    const Tensor features = uniform(dtype, size, -1, 1);
    const Tensor depth = uniform(random.flip() ? dtype : random.float_type(),
                                 {size[0], size[1], random.integer(1, 4), size[2], size[3]}, 0, 1);
    const Tensor grad =
        uniform(dtype, {size[0], size[4], options.grid_z, options.grid_y, options.grid_x}, -1, 1);
    const std::array ranks{ranks_below(depth.view().elements(), false),
                           ranks_below(features.view().elements() / size[4], random.flip()),
                           ranks_below(grad.view().elements() / size[4], options.sorted)};
    BevPoolInputs inputs{depth.view(), features, ranks[0].view(), ranks[1], ranks[2]};
    if (random.integer(0, 4) == 0) inputs.depth = inputs.ranks_depth = std::nullopt;

    Expected expected = naive(grad, inputs.depth ? &depth : nullptr, features, ranks);
    if (!options.depth_grad) expected.grad_depth.clear();
    if (!options.features_grad) expected.grad_features.clear();
    EXPECT_TRUE(is_close(run(bev_pool_call(inputs, options))[0], expected.output));
    const auto gradients = run(bev_pool_backward_call(grad, inputs, options));
    EXPECT_TRUE(is_close(gradients[0], expected.grad_depth));
    EXPECT_TRUE(is_close(gradients[1], expected.grad_features));
  });
}

// The CPU has a kernel for each number of vectors in a row, and cuts wider rows into strips.
TEST_P(Backends, BevPoolSumsRowsOfEveryWidth) {
  if (on_cuda()) return;
  for (int64_t channels = 15; channels < 340; channels += 7) {
    for (const DType dtype :
         {DType::kFloat16, DType::kBFloat16, DType::kFloat32, DType::kFloat64}) {
      const Tensor features = uniform(dtype, {1, 1, 1, 3, channels}, -1, 1, Layout::kRowMajor);
      const Tensor grad = uniform(dtype, {1, channels, 1, 1, 3}, -1, 1);
      const auto ranks_below_3 = [&] {
        return tensor(DType::kInt32, {6},
                      [&] { return static_cast<double>(random.integer(0, 2)); });
      };
      const std::array ranks{ranks_below_3(), ranks_below_3(), ranks_below_3()};
      const BevPoolInputs inputs{std::nullopt, features, std::nullopt, ranks[1], ranks[2]};
      EXPECT_TRUE(is_close(run(bev_pool_call(inputs, {1, 1, 3}))[0],
                           naive(grad, nullptr, features, ranks).output))
          << channels << " of " << name_of(dtype);
    }
  }
}

TEST_P(Backends, BevPoolRefusesBadRanks) {
  const Tensor values = uniform(DType::kFloat32, {1, 1, 2, 2, 2}, 0, 1);
  const auto pair = [&](double first, double second) {
    return tensor(DType::kInt64, {2}, [&] { return std::exchange(first, second); });
  };
  const Tensor good = pair(0, 1);
  const auto expect_refusal = [&](const Tensor& depths, const Tensor& rows, const Tensor& cells,
                                  const char* message) {
    SetUp();  // a failed assertion leaves a device unusable
    const BevPoolInputs inputs{values.view(), values, depths.view(), rows, cells};
    EXPECT_THAT([&] { run(bev_pool_call(inputs, {1, 1, 3, true})); },
                ::testing::ThrowsMessage<Error>(::testing::HasSubstr(message)));
  };
  expect_refusal(pair(0, 8), good, good, "ranks_depth must be");
  expect_refusal(good, pair(-1, 0), good, "ranks_feat must be");
  expect_refusal(good, good, pair(0, 3), "ranks_bev must be");
  expect_refusal(good, good, pair(1, 0), "ranks_bev must never fall");
}

}  // namespace
}  // namespace bevops::testing

#include <map>
#include <numeric>

#include "support/backend_test.h"

namespace bevops::testing {
namespace {

using Cell = std::vector<double>;

std::map<Cell, std::vector<int64_t>> group_rows(const Tensor& coords) {
  const int64_t width = coords.view().shape[1];
  std::map<Cell, std::vector<int64_t>> groups;
  for (int64_t row = 0; row < coords.view().shape[0]; ++row) {
    const auto cell = std::span(coords.values()).subspan(row * width, width);
    if (std::ranges::min(cell) >= 0) groups[Cell(cell.begin(), cell.end())].push_back(row);
  }
  return groups;
}

// Every reduction is a weighted sum, whose weights are also its gradient.
std::vector<double> weights_of(const std::vector<double>& values, Reduction reduction) {
  const auto size = static_cast<double>(values.size());
  std::vector<double> weights(values.size(), reduction == Reduction::kMean ? 1 / size : 1);
  if (reduction != Reduction::kMax) return weights;
  std::ranges::fill(weights, 0);
  weights[std::ranges::max_element(values) - values.begin()] = 1;
  return weights;
}

TEST_P(Backends, VoxelReduceAndItsGradientMatchAPlainLoop) {
  for_seeds(on_cuda() ? 25 : 40, [&] {
    const int64_t size = random.pick({0, 1, 30, on_cuda() ? 60 : 500});
    const int64_t channels = random.flip() ? random.channels() : random.pick({0, 3, 130});
    const DType index_type = random.pick({DType::kInt32, DType::kInt64});
    const double step = random.pick({1.0, 1.0, index_type == DType::kInt32 ? 0x1p29 : 0x1p61});
    const auto small = [&](int64_t low, int64_t high) {
      return static_cast<double>(random.integer(low, high));
    };
    const Tensor coords = tensor(index_type, {size, random.pick({3, 4})},
                                 [&] { return small(0, 20) == 0 ? -1 : step * small(0, 2); });
    const Tensor features =
        tensor(random.float_type(), {size, channels}, [&] { return small(-3, 3); });
    const VoxelReduceOptions options{
        random.pick({Reduction::kMax, Reduction::kSum, Reduction::kMean})};
    const auto groups = group_rows(coords);
    const Tensor grad = uniform(random.float_type(), {std::ssize(groups), channels}, 1, 2);

    std::vector<double> reduced;
    std::vector<double> cells;
    std::vector<double> inverse(size, -1);
    std::vector<double> gradient(size * channels);
    for (double voxel = 0; const auto& [cell, rows] : groups) {
      cells.insert(cells.end(), cell.begin(), cell.end());
      for (const int64_t row : rows) inverse[row] = voxel;
      for (int64_t channel = 0; channel < channels; ++channel) {
        std::vector<double> values;
        for (const int64_t row : rows) values.push_back(features[(row * channels) + channel]);
        const std::vector<double> weights = weights_of(values, options.reduce);
        for (size_t i = 0; i < rows.size(); ++i)
          gradient[(rows[i] * channels) + channel] = weights[i] * grad[std::ssize(reduced)];
        reduced.push_back(std::inner_product(values.begin(), values.end(), weights.begin(), 0.0));
      }
      ++voxel;
    }

    const std::vector<Array> found = run(voxel_reduce_call(features, coords, options));
    EXPECT_TRUE(is_close(found[0], reduced));
    EXPECT_EQ(values_of(found[1]), cells);
    EXPECT_EQ(values_of(found[2]), inverse);
    EXPECT_TRUE(
        is_close(run(voxel_reduce_backward_call(grad, features, found[2], options))[0], gradient));
  });
}

TEST_P(Backends, VoxelReduceBackwardRefusesAVoxelPastTheEnd) {
  const Tensor features = uniform(DType::kFloat32, {2, 3}, 0, 1);
  const Tensor inverse = tensor(DType::kInt32, {2}, [] { return 2; });
  EXPECT_THAT([&] { run(voxel_reduce_backward_call(features, features, inverse)); },
              ::testing::ThrowsMessage<Error>(::testing::HasSubstr("inverse must be from -1 to")));
}

}  // namespace
}  // namespace bevops::testing

#include <map>

#include "clouds.h"

namespace bevops::testing {
namespace {

using Cell = std::vector<double>;

template <class Real>
Cell cell_in(const Cloud& cloud, int64_t point, const VoxelGrid& grid, bool in_scenes) {
  Cell cell;
  if (in_scenes) cell.push_back(static_cast<double>(cloud.scenes[point]));
  bool inside = true;
  for (const int axis : {2, 1, 0}) {
    const double low = grid.point_range.at(axis);
    const double size = grid.voxel_size.at(axis);
    // The slack lets a half go up although it is rounded.
    const double count = std::round(((grid.point_range.at(axis + 3) - low) / size) + 1e-9);
    const auto at = static_cast<Real>(cloud.at(point, axis));
    cell.push_back(std::floor((at - static_cast<Real>(low)) / static_cast<Real>(size)));
    if (at < static_cast<Real>(low + (count * size)))
      cell.back() = std::min(cell.back(), count - 1);
    inside &= cell.back() >= 0 && cell.back() < count;
  }
  return inside ? cell : Cell(cell.size(), -1);
}

void append(std::vector<double>& values, std::span<const double> more) {
  values.insert(values.end(), more.begin(), more.end());
}

auto are_the_same_as(const std::vector<double>& expected) {
  return ::testing::Pointwise(::testing::NanSensitiveDoubleEq(), expected);
}

TEST_P(Backends, RoundingLosesNeitherALastCellNorItsPoints) {
  const std::array<double, 6> numbers = {std::nextafter(54.0F, 0.0F), 6.3, 0, 54, 0, 0};
  size_t next = 0;
  const Tensor points = tensor(DType::kFloat32, {2, 3}, [&] { return numbers.at(next++); });
  const auto coords = run(voxel_coords_call(points, {{0.75, 0.4, 1}, {-54, -2, 0, 54, 6.2, 1}}));
  EXPECT_THAT(values_of(coords[0]), ::testing::ElementsAre(0, 20, 143, -1, -1, -1));
}

TEST_P(Backends, VoxelizeMatchesAPlainLoop) {
  for_seeds(40, [&] {
    Clouds clouds(random, device());
    const Cloud cloud = clouds.draw(random.pick({0, 1, 40, 512, 1100}), random.pick({3, 4, 5, 9}),
                                    random.float_type());
    const auto grid = random.pick<VoxelGrid>({{{0.5, 0.5, 0.5}, {0, 0, 0, 4, 3, 4}},
                                              {{0.3, 0.7, 9}, {-2.1, -1.4, -4, 3, 2.8, 5}},
                                              {{1e-5, 1e-5, 1e-5}, {-9, -9, -9, 9, 9, 9}}});
    const VoxelLimits limits{random.pick({0, 1, 3, 10}),
                             random.pick<int64_t>({0, 1, 20, INT64_MAX})};

    std::vector<double> cells;
    std::vector<double> coords;
    std::map<Cell, size_t> numbers;
    std::map<int64_t, int64_t> opened;
    std::vector<std::vector<double>> members;
    for (int64_t point = 0; point < cloud.size(); ++point) {
      const Cell cell = (cloud.is_wide() ? cell_in<double> : cell_in<float>)(cloud, point, grid,
                                                                             clouds.in_scenes());
      append(cells, cell);
      if (cell[0] >= 0 && !numbers.contains(cell) &&
          opened[cloud.scenes[point]]++ < limits.max_voxels) {
        numbers[cell] = members.size();
        members.emplace_back();
        append(coords, cell);
      }
      if (!numbers.contains(cell)) continue;
      append(members[numbers[cell]],
             std::span(cloud.points.values()).subspan(point * cloud.columns(), cloud.columns()));
    }
    std::vector<double> voxels;
    std::vector<double> counts;
    for (std::vector<double>& rows : members) {
      const int64_t count = std::min(std::ssize(rows) / cloud.columns(), limits.max_points);
      counts.push_back(static_cast<double>(count));
      rows.resize(limits.max_points * cloud.columns());
      append(voxels, rows);
    }

    EXPECT_EQ(values_of(run(voxel_coords_call(cloud.points, grid, clouds.describe(cloud)))[0]),
              cells);
    const std::vector<Array> found =
        run(voxelize_call(cloud.points, grid, limits, clouds.describe(cloud)));
    EXPECT_THAT(values_of(found[0]), are_the_same_as(voxels));
    EXPECT_EQ(values_of(found[1]), coords);
    EXPECT_EQ(values_of(found[2]), counts);
  });
}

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
      append(cells, cell);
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

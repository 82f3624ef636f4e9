#include <map>

#include "support/clouds.h"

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

}  // namespace
}  // namespace bevops::testing

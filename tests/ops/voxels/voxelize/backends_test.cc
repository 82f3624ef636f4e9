#include <map>

#include "ops/padding.h"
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

TEST_P(Backends, PaddedVoxelsAreTheVoxelsAndSpareRows) {
  for_seeds(24, [&] {
    Clouds clouds(random, device());
    const Cloud cloud =
        clouds.draw(random.pick({0, 1, 40, 40, 600}), random.pick({3, 5}), random.float_type());
    const VoxelGrid grid{{0.5, 0.5, 0.5}, {-1, -1, -1, 4, 3, 4}};
    const VoxelLimits limits{random.pick({0, 1, 3}), random.pick({0, 1, 20, 20, 300})};
    const std::vector<int64_t> offsets = cloud.offsets();
    const auto ptr = clouds.in_scenes() ? std::optional(clouds.metadata(offsets)) : std::nullopt;
    const int64_t rows = limits.max_voxels * (ptr ? std::ssize(offsets) - 1 : 1);

    const auto plain = run(voxelize_call(cloud.points, grid, limits, {.ptr = ptr}));
    expect_padded(run, voxelize_padded_call(cloud.points, grid, limits, ptr),
                  {padded(plain[0], rows, 0), padded(plain[1], rows, -1), padded(plain[2], rows, 0),
                   count_of(plain[2].spec.shape[0])});
  });
}

TEST_P(Backends, PaddedVoxelsRefuseOffsetsPastTheEnd) {
  const Tensor points = uniform(DType::kFloat32, {4, 3}, 0, 1);
  const Tensor offsets = tensor(DType::kInt64, {2}, [next = -5.0]() mutable { return next += 5; });
  const VoxelGrid grid{{1, 1, 1}, {0, 0, 0, 1, 1, 1}};
  EXPECT_THAT([&] { run(voxelize_padded_call(points, grid, {2, 2}, offsets.view())); },
              ::testing::ThrowsMessage<Error>(::testing::HasSubstr("must rise from 0 to")));
}

}  // namespace
}  // namespace bevops::testing

#include "ops/boxes/box_oracle.h"
#include "support/backend_test.h"
#include "support/reductions.h"

namespace bevops::testing {
namespace {

using namespace box_oracle;

struct Cloud {
  RoiPoolInputs inputs() const { return {points, features, boxes}; }

  // Points and boxes are numbered through all scenes.
  std::vector<int64_t> members(int64_t box, const Prism& prism) const {
    std::vector<int64_t> found;
    const Row row = row_of(boxes, box);
    if (!std::ranges::all_of(row, [](long double value) { return std::isfinite(value); }))
      return found;
    for (int64_t i = box / box_count * count; i < ((box / box_count) + 1) * count; ++i) {
      const Row point = row_of(points, i);
      if (std::isfinite(point[0] + point[1]) && prism.holds(point)) found.push_back(i);
    }
    return found;
  }

  Dims leading;  // the batch, if there is one
  int64_t scenes, count, box_count, channels;
  Tensor points, features, boxes;
};

Dims joined(Dims first, const Dims& rest) {
  for (const int64_t size : rest) first.push_back(size);
  return first;
}

// Angles go beyond a whole turn. The few features tie.
Cloud draw_cloud(Random& random, Device device, bool degrees, int64_t count, int64_t box_count,
                 int64_t channels) {
  const int64_t scenes = random.pick({1, 1, 2});
  const Dims leading = scenes == 1 && random.flip() ? Dims{} : Dims{scenes};
  const auto draw = [&](const Dims& shape, const std::function<double()>& next) {
    return Tensor(random.float_type(), joined(leading, shape), next,
                  random.pick({Layout::kRowMajor, Layout::kMisaligned, Layout::kScrambled}), random,
                  device);
  };
  const auto coordinate = [&] {
    return random.one_in(50) ? random.pick<double>({NAN, INFINITY, -6e4}) : random.real(-2, 2);
  };
  int64_t number = 0;
  const auto field = [&]() -> double {
    const int64_t column = number++ % 7;
    if (random.one_in(100)) return NAN;
    if (column == 6) return random.real(-8, 8) * (degrees ? 57 : 1);
    return column < 3 ? random.real(-2, 0) : random.pick({1, 1, 1, -1}) * random.real(1, 7);
  };
  return {leading,
          scenes,
          count,
          box_count,
          channels,
          draw({count, random.integer(3, 5)}, coordinate),
          draw({count, channels}, [&] { return random.one_in(300) ? NAN : random.whole(-3, 3); }),
          draw({box_count, 7}, field)};
}

// A prism's last corner is the low one in its own frame, whatever its angle.
int64_t cell_of(const Prism& prism, const Row& point, const Dims& shape) {
  const Point from_low = Point(point[0], point[1]) - prism.base[3];
  const std::array shares{(from_low / (prism.base[0] - prism.base[3])).real(),
                          (from_low / (prism.base[2] - prism.base[3])).real(),
                          (point[2] - prism.bottom) / (prism.top - prism.bottom)};
  int64_t cell = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const auto place =
        static_cast<int64_t>(shares.at(axis) * static_cast<long double>(shape[axis]));
    cell = (cell * shape[axis]) + std::min(place, shape[axis] - 1);
  }
  return cell;
}

TEST_P(Backends, RoiPointPoolRepeatsTheFirstPointsOfEachBox) {
  for_seeds(20, [&] {
    auto options = solid_options<RoiPointPoolOptions>(random);
    const int64_t wanted = random.pick({0, 1, 5, 40, 300});
    options.count = wanted;
    const bool many = wanted < 40 && random.one_in(3);
    const Cloud cloud =
        draw_cloud(random, device(), options.degrees, many ? 33 : random.pick({0, 1, 33, 600}),
                   many ? 20 : random.pick({0, 1, 3, 3}), random.pick({0, 1, 5, 16}));
    std::vector<double> pooled;
    std::vector<double> indices;
    for (int64_t box = 0; box < cloud.scenes * cloud.box_count; ++box) {
      const auto members = cloud.members(box, prism_of(row_of(cloud.boxes, box), options));
      if (members.empty()) {
        indices.insert(indices.end(), wanted, -1);
        pooled.insert(pooled.end(), wanted * (3 + cloud.channels), 0);
        continue;
      }
      for (int64_t i = 0; i < wanted; ++i) {
        const int64_t point = members[i % std::ssize(members)];
        indices.push_back(static_cast<double>(point % cloud.count));
        Row row = row_of(cloud.points, point);
        row.resize(3);
        std::ranges::copy(row_of(cloud.features, point), std::back_inserter(row));
        for (const long double value : row) pooled.push_back(static_cast<double>(value));
      }
    }
    const std::vector<Array> found = run(roi_point_pool_call(cloud.inputs(), options));
    EXPECT_TRUE(is_close(found[0], pooled));
    EXPECT_TRUE(is_close(found[1], indices));
  });
}

void expect_plain_cells(std::vector<Array> (*run)(const Call&), Random& random, const Cloud& cloud,
                        const RoiVoxelPoolOptions& options) {
  const int64_t cells = options.shape[0] * options.shape[1] * options.shape[2];
  RowLists lists(cloud.scenes * cloud.box_count * cells);
  for (int64_t box = 0; box < cloud.scenes * cloud.box_count; ++box) {
    const Prism prism = prism_of(row_of(cloud.boxes, box), options);
    for (const int64_t point : cloud.members(box, prism)) {
      auto& list =
          lists[(box * cells) + cell_of(prism, row_of(cloud.points, point), options.shape)];
      if (std::ssize(list) != options.max_points) list.push_back(point);
    }
  }
  const PlainReduction plain(lists, cloud.features.values(), cloud.channels, options.reduce);
  EXPECT_TRUE(is_close(run(roi_voxel_pool_call(cloud.inputs(), options))[0], plain.values));

  const Dims& shape = options.shape;
  const Tensor grad(
      random.float_type(),
      joined(cloud.leading, {cloud.box_count, shape[0], shape[1], shape[2], cloud.channels}),
      [&] { return random.real(1, 2); }, random.pick({Layout::kRowMajor, Layout::kScrambled}),
      random, cloud.points.view().device);
  EXPECT_TRUE(is_close(run(roi_voxel_pool_backward_call(grad, cloud.inputs(), options))[0],
                       plain.gradient(grad.values())));
}

TEST_P(Backends, RoiVoxelPoolMatchesAPlainLoop) {
  for_seeds(on_cuda() ? 20 : 40, [&] {
    auto options = solid_options<RoiVoxelPoolOptions>(random);
    options.shape = {random.integer(1, 3), random.integer(1, 4), random.integer(1, 3)};
    options.reduce = random.pick({Reduction::kMax, Reduction::kSum, Reduction::kMean});
    options.max_points = random.pick<std::optional<int64_t>>({{}, {}, {}, 0, 1, 2, 2});
    const bool many = random.one_in(5);
    const int64_t count = many ? 20 : random.pick({0, 1, 40, 40, on_cuda() ? 40 : 300});
    expect_plain_cells(
        run, random,
        draw_cloud(random, device(), options.degrees, count, many ? 35 : random.pick({0, 1, 3, 3}),
                   many ? 2 : random.pick({0, 1, 5, 16, 35})),
        options);
  });
}

// A cell fills over several rounds of a block, and has more points than a batch of rows.
TEST_P(Backends, RoiVoxelPoolTakesCrowdedCells) {
  constexpr int64_t kCount = 600;
  const auto field = std::to_array<double>({0, 0, 0, 4, 4, 4, 4});
  int number = 0;
  const Cloud cloud{{},
                    1,
                    kCount,
                    1,
                    3,
                    uniform(DType::kFloat32, {kCount, 3}, -2, 2),
                    tensor(DType::kFloat32, {kCount, 3}, [&] { return random.whole(-99, 99); }),
                    tensor(DType::kFloat32, {1, 7}, [&] { return field.at(number++); })};
  expect_plain_cells(run, random, cloud, {.shape = {2, 1, 1}});
  expect_plain_cells(run, random, cloud,
                     {.shape = {1, 2, 1}, .reduce = Reduction::kMean, .max_points = 150});
}

}  // namespace
}  // namespace bevops::testing

#include "ops/boxes/box_oracle.h"
#include "support/backend_test.h"

namespace bevops::testing {
namespace {

using namespace box_oracle;

TEST_P(Backends, PointsInBoxesMatchHalfPlanes) {
  for_seeds(16, [&] {
    const auto options = solid_options<PointsInBoxesOptions>(random);
    const int64_t scenes = random.pick({1, 2});
    const int64_t count = random.pick({0, 1, 33, 300});
    const int64_t box_count = random.pick({0, 3, 70});
    const Tensor points = tensor(random.float_type(), {scenes, count, random.integer(3, 5)}, [&] {
      return random.integer(0, 40) == 0 ? random.pick<double>({NAN, INFINITY, -6e4})
                                        : random.real(-5, 5);
    });
    const Tensor boxes = uniform(random.float_type(), {scenes, box_count, 7}, -5, 5);
    std::vector<Prism> prisms(scenes * box_count);
    for (int64_t i = 0; i < std::ssize(prisms); ++i)
      prisms[i] = prism_of(row_of(boxes, i), options);
    std::vector<double> lowest(scenes * count, -1);
    std::vector<double> inside;
    for (int64_t i = 0; i < scenes * count; ++i) {
      const Row point = row_of(points, i);
      for (int64_t box = 0; box < box_count; ++box) {
        const bool held = std::isfinite(point[0] + point[1]) &&
                          prisms[(i / count * box_count) + box].holds(point);
        inside.push_back(held ? 1 : 0);
        if (held && lowest[i] < 0) lowest[i] = static_cast<double>(box);
      }
    }
    EXPECT_EQ(values_of(run(points_in_boxes_call(points, boxes, options))[0]), lowest);
    EXPECT_EQ(values_of(run(points_in_boxes_all_call(points, boxes, options))[0]), inside);
  });
}

TEST(PointsInBoxes, TakesOneSceneWithoutItsAxis) {
  const std::array<float, 9> points = {1, 0, 0, 0.5, 0, 1, 0, 0, 2};
  const std::array<float, 7> box = {0, 0, 0, 2, 2, 2, 0};
  const Array indices = points_in_boxes({points.data(), {3, 3}}, {box.data(), {1, 7}});
  EXPECT_TRUE(indices.spec.shape == Dims{3});
  EXPECT_THAT(values_of(indices), ::testing::ElementsAre(-1, 0, -1));
  const Array inside = points_in_boxes_all({points.data(), {3, 3}}, {box.data(), {1, 7}});
  EXPECT_TRUE(inside.spec.shape == (Dims{3, 1}));
  EXPECT_THAT(values_of(inside), ::testing::ElementsAre(0, 1, 0));
}

}  // namespace
}  // namespace bevops::testing

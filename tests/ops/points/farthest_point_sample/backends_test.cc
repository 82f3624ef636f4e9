#include "support/clouds.h"

namespace bevops::testing {
namespace {

std::vector<double> sample_by_loops(const Cloud& cloud, Range scene, int64_t start, int64_t count) {
  std::vector<double> nearest(cloud.size(), -1);
  for (int64_t i = scene.begin; i < scene.end; ++i) nearest[i] = cloud.is_finite(i) ? HUGE_VAL : -1;
  std::vector<double> picks;
  while (std::ssize(picks) < count && scene.size() > 0) {
    int64_t pick = std::ranges::max_element(nearest) - nearest.begin();
    if (nearest[pick] < 0) break;
    if (picks.empty() && cloud.is_finite(scene.begin + start)) pick = scene.begin + start;
    picks.push_back(static_cast<double>(pick));
    for (int64_t i = scene.begin; i < scene.end; ++i)
      nearest[i] = std::fmin(nearest[i], squared_distance(cloud, i, cloud, pick));
  }
  return picks;
}

TEST_P(Backends, FarthestPointsMatchBruteForce) {
  for_seeds(on_cuda() ? 14 : 25, [&] {
    Clouds clouds(random, device());
    const int64_t size = random.pick({0, 1, 9, 300, 2200});
    const Cloud cloud = clouds.draw(size, random.pick({0, 2, 3, 3, 5}), random.float_type());
    const int64_t count = random.pick({1, 12, on_cuda() ? 20 : 90});
    const std::vector<int64_t> offsets =
        clouds.in_scenes() ? cloud.offsets() : std::vector<int64_t>{0, size};
    std::vector<int64_t> counts;
    std::vector<int64_t> starts;
    std::vector<double> expected;
    for (size_t i = 0; i + 1 < offsets.size(); ++i) {
      const Range scene{offsets[i], offsets[i + 1]};
      counts.push_back(clouds.in_scenes() ? random.integer(0, count) : count);
      starts.push_back(random.integer(0, std::max<int64_t>(scene.size() - 1, 0)));
      std::vector<double> picks = sample_by_loops(cloud, scene, starts.back(), counts.back());
      picks.resize(count, -1);
      expected.insert(expected.end(), picks.begin(), picks.end());
    }
    const Call call =
        clouds.in_scenes()
            ? farthest_point_sample_call(
                  cloud.points, {count},
                  {clouds.metadata(offsets), clouds.metadata(counts), clouds.metadata(starts)})
            : farthest_point_sample_call(cloud.points, {count, starts[0]});
    EXPECT_EQ(values_of(run(call)[0]), expected);
  });
}

TEST_P(Backends, FarthestPointsOfABatchIndexTheirOwnScene) {
  const Cloud batch{uniform(DType::kFloat32, {3, 50, 3}, 0, 1, Layout::kScrambled),
                    std::vector<int64_t>(150)};
  std::vector<double> expected;
  for (const int64_t first : {0, 50, 100}) {
    for (const double pick : sample_by_loops(batch, {first, first + 50}, 7, 5))
      expected.push_back(pick - static_cast<double>(first));
  }
  EXPECT_EQ(values_of(run(farthest_point_sample_call(batch.points, {5, 7}))[0]), expected);
}

TEST_P(Backends, FarthestPointsRefuseAStartOutsideItsScene) {
  const Tensor points = uniform(DType::kFloat32, {4, 2}, 0, 1);
  const Tensor starts = tensor(DType::kInt64, {1}, [] { return 4; });
  EXPECT_THAT([&] { run(farthest_point_sample_call(points, {2}, {.starts = starts.view()})); },
              ::testing::ThrowsMessage<Error>(::testing::HasSubstr("start")));
}

}  // namespace
}  // namespace bevops::testing

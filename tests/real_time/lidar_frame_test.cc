#include <gmock/gmock.h>

#include "detector.h"
#include "real_time/allocations.h"
#include "sweep.h"

namespace bevops::testing {
namespace {

std::vector<float> kept_boxes(const Detector::Detections& found) {
  std::vector<float> numbers;
  for (const int64_t row : found.kept)
    std::copy_n(found.boxes.as<float>() + (5 * row), 5, std::back_inserter(numbers));
  return numbers;
}

TEST(LidarFrame, AllocatesNothingAfterItsFirst) {
  PoolExecutor executor(2);
  std::optional<Detector> detector;
  EXPECT_GT(allocations_in([&] { detector.emplace(executor); }), 0);
  const Sweep first = simulate_sweep(700, 0);
  const std::vector<float> expected = kept_boxes(detector->detect(first.points()));
  EXPECT_FALSE(expected.empty());

  Detector::Detections found{ArraySpec()};
  for (const Sweep& sweep :
       {simulate_sweep(1500, 1), Sweep(), simulate_sweep(1, 2), as_point_cloud2(first)}) {
    EXPECT_EQ(allocations_in([&] { found = detector->detect(sweep.points()); }), 0);
  }
  EXPECT_EQ(kept_boxes(found), expected);
}

}  // namespace
}  // namespace bevops::testing

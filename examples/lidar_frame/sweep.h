// A LiDAR sweep's bytes, as a driver hands them over.
#pragma once

#include <bevops/array.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>
#include <vector>

struct Sweep {
  // No copy is needed, whatever the step, while x, y, z and intensity are evenly spaced.
  bevops::ArrayView points() const {
    return {numbers.data(), {std::ssize(numbers) / step, 4}, {step, 1}};
  }

  std::vector<float> numbers;
  int64_t step = 4;  // from one point to the next, in floats
};

// A ROS PointCloud2 with a point_step of 32 bytes. Its other fields, such as ring and time, are
// never read, so here they are NaN.
inline Sweep as_point_cloud2(const Sweep& packed) {
  Sweep wide{std::vector<float>(2 * packed.numbers.size(), NAN), 8};
  for (size_t i = 0; i < packed.numbers.size(); i += 4)
    std::copy_n(&packed.numbers[i], 4, &wide.numbers[2 * i]);
  return wide;
}

// 64 beams, 1.8 m above a street between two walls.
inline Sweep simulate_sweep(int64_t count, unsigned seed) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<float> unit(0, 1);
  const float half_width = 8 + (8 * unit(random));
  Sweep sweep;
  for (int64_t i = 0; i < count; ++i) {
    const float heading =
        2 * std::numbers::pi_v<float> * static_cast<float>(i) / static_cast<float>(count);
    const float fall = 0.02F + (0.0065F * static_cast<float>(i % 64));
    const float range =
        std::min(1.8F / fall, half_width / std::abs(std::sin(heading))) + (0.02F * unit(random));
    sweep.numbers.insert(sweep.numbers.end(), {range * std::cos(heading), range * std::sin(heading),
                                               -range * fall, unit(random)});
  }
  return sweep;
}

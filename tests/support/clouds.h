// Point clouds that are hard on a search, and the distance by plain loops.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/backend_test.h"

namespace bevops::testing {

struct Cloud {
  Tensor points;
  std::vector<int64_t> scenes;

  int64_t size() const { return std::ssize(scenes); }
  int64_t columns() const { return points.view().shape[points.view().rank() - 1]; }
  double at(int64_t point, int64_t column) const { return points[(point * columns()) + column]; }
  bool is_wide() const { return points.view().dtype == DType::kFloat64; }

  bool is_finite(int64_t point) const {
    const auto row = std::span(points.values()).subspan(point * columns(), columns());
    return std::ranges::all_of(row, [](double value) { return std::isfinite(value); });
  }

  // Of five scenes.
  std::vector<int64_t> offsets() const {
    std::vector<int64_t> sums(6);
    for (const int64_t scene : scenes) ++sums[scene + 1];
    std::partial_sum(sums.begin(), sums.end(), sums.begin());
    return sums;
  }
};

template <class Real>
double squared_distance_in(const Cloud& x, int64_t i, const Cloud& y, int64_t j) {
  Real sum = 0;
  for (int64_t axis = 0; axis < x.columns(); ++axis) {
    const Real step = static_cast<Real>(x.at(i, axis)) - static_cast<Real>(y.at(j, axis));
    sum += step * step;
  }
  return sum;
}

inline double squared_distance(const Cloud& x, int64_t i, const Cloud& y, int64_t j) {
  return x.is_wide() || y.is_wide() ? squared_distance_in<double>(x, i, y, j)
                                    : squared_distance_in<float>(x, i, y, j);
}

// Draws clouds of one kind for a test.
class Clouds {
 public:
  Clouds(Random& random, Device device) : random_(random), device_(device) {}

  Cloud draw(int64_t size, int64_t columns, DType dtype) {
    const Layout layout =
        random_.pick({Layout::kRowMajor, Layout::kMisaligned, Layout::kScrambled});
    Cloud cloud{{dtype, {size, columns}, [&] { return coordinate(); }, layout, random_, device_},
                std::vector<int64_t>(size)};
    for (int64_t& scene : cloud.scenes) scene = in_scenes_ ? random_.pick({0, 2, 2, 2, 2, 3}) : 0;
    std::ranges::sort(cloud.scenes);
    return cloud;
  }

  bool in_scenes() const { return in_scenes_; }

  // By offsets or by ids.
  CloudScenes describe(const Cloud& cloud) {
    if (!in_scenes_) return {};
    if (random_.flip()) return {.ptr = metadata(cloud.offsets())};
    return {.batch = metadata(cloud.scenes)};
  }

  // Of either integer type, and on either the device or the host. It lives as long as this does.
  ArrayView metadata(const std::vector<int64_t>& values) {
    auto next = values.begin();
    const DType dtype = random_.pick({DType::kInt32, DType::kInt64});
    const Device where = random_.flip() ? device_ : Device{};
    return kept_.emplace_back(
        dtype, Dims{std::ssize(values)}, [&] { return static_cast<double>(*next++); },
        Layout::kScrambled, random_, where);
  }

 private:
  enum class Kind : uint8_t {
    kLattice,  // duplicates, ties and pairs exactly at the radius
    kSpoiled,  // with non-finite points, and others whose distances overflow
    kCrowded,  // the same, but mostly at the origin
  };

  double coordinate() {
    if (kind_ == Kind::kLattice) return static_cast<double>(random_.integer(0, 9)) / 2;
    if (kind_ == Kind::kCrowded && random_.integer(0, 9) > 0) return random_.pick({0.0, -0.0});
    if (random_.integer(0, 100) == 0)
      return random_.pick<double>({NAN, HUGE_VAL, -HUGE_VAL, 3e38, -1e20});
    return random_.real(-1, 1) * random_.pick({0.01, 3.0, 3.0});
  }

  Random& random_;
  Device device_;
  Kind kind_ = random_.pick({Kind::kLattice, Kind::kSpoiled, Kind::kCrowded});
  bool in_scenes_ = random_.flip();
  std::vector<Tensor> kept_;
};

}  // namespace bevops::testing

#include <cmath>
#include <complex>
#include <numbers>

#include "backend_test.h"

namespace bevops::testing {
namespace {

using Point = std::complex<long double>;
using Polygon = std::vector<Point>;

long double cross(Point a, Point b) { return (std::conj(a) * b).imag(); }

Polygon corners(const Tensor& boxes, int64_t index, const BoxOverlapOptions& options) {
  const int64_t columns = boxes.view().shape[1];
  const double* row = &boxes.values()[index * columns];
  Point centre(row[0], row[1]);
  Point size(row[columns / 2], row[(columns / 2) + 1]);
  if (options.format == BoxFormat::kXyxyr || options.format == BoxFormat::kXyzxyzr) {
    size -= centre;
    centre += size / 2.0L;
  }
  const long double unit = options.degrees ? std::numbers::pi_v<long double> / 180 : 1;
  const Point turn = std::polar(1.0L, row[columns - 1] * (options.clockwise ? unit : -unit));
  const long double u = (std::abs(size.real()) + options.margin) / 2;
  const long double v = (std::abs(size.imag()) + options.margin) / 2;
  Polygon polygon = {{u, -v}, {u, v}, {-u, v}, {-u, -v}};
  for (Point& point : polygon) point = centre + (turn * point);
  return polygon;
}

long double area(const Polygon& polygon) {
  long double twice = 0;
  for (size_t i = 2; i < polygon.size(); ++i)
    twice += cross(polygon[i - 1] - polygon[0], polygon[i] - polygon[0]);
  return twice / 2;
}

// Sutherland and Hodgman's clipping.
double naive(const Polygon& a, const Polygon& b, OverlapMode mode) {
  if (area(a) == 0 || area(b) == 0) return 0;
  Polygon common = a;
  for (size_t side = 0; side < 4; ++side) {
    const auto inside = [&](Point p) { return cross(b[(side + 1) % 4] - b[side], p - b[side]); };
    Polygon clipped;
    for (size_t i = 0; i < common.size(); ++i) {
      const Point p = common[i];
      const Point q = common[(i + 1) % common.size()];
      if (inside(p) >= 0) clipped.push_back(p);
      if (inside(p) * inside(q) < 0)
        clipped.push_back(p + ((q - p) * inside(p) / (inside(p) - inside(q))));
    }
    common = clipped;
  }
  if (mode == OverlapMode::kOverlap) return static_cast<double>(area(common));
  return static_cast<double>(
      area(common) / (mode == OverlapMode::kIof ? area(a) : area(a) + area(b) - area(common)));
}

void expect_clipped_areas(const Array& actual, const Tensor& a, const Tensor& b,
                          const BoxOverlapOptions& options) {
  std::vector<double> expected;
  for (int64_t i = 0; i < a.view().shape[0]; ++i) {
    for (int64_t j = options.aligned ? i : 0; j < (options.aligned ? i + 1 : b.view().shape[0]);
         ++j) {
      expected.push_back(naive(corners(a, i, options), corners(b, j, options), options.mode));
    }
  }
  EXPECT_TRUE(is_close(actual, expected));
}

TEST_P(Backends, BoxOverlapMatchesClipping) {
  for_seeds(40, [&] {
    const BoxOverlapOptions options{static_cast<BoxFormat>(random.integer(0, 3)),
                                    static_cast<OverlapMode>(random.integer(0, 2)),
                                    random.flip(),
                                    random.integer(0, 3) == 0,
                                    random.pick({0.0, 0.2}),
                                    random.flip()};
    const int64_t columns = options.format < BoxFormat::kXyzxyzr ? 5 : 7;
    const int64_t count_a = random.pick({0, 1, 17, 40, 300});
    const int64_t count_b =
        options.aligned ? count_a : random.pick({0, 2, 33, count_a > 40 ? 7 : 130});
    const Tensor a = uniform(random.float_type(), {count_a, columns}, -5, 5);
    const Tensor b = uniform(random.float_type(), {count_b, columns}, -5, 5);
    expect_clipped_areas(run(boxes_overlap_bev_call(a, b, options))[0], a, b, options);
  });
}

TEST_P(Backends, BoxOverlapIsExactForNearlyEqualSliversFarAway) {
  for (const double width : {2.0, 0.004}) {
    int column = 0;
    const std::array<double, 5> box = {300, -700, 4, width, 2.2};
    const Tensor boxes = tensor(DType::kFloat32, {40, 5}, [&] {
      return box.at(column++ % 5) * (1 + random.real(-1e-6, 1e-6));
    });
    const BoxOverlapOptions options{.mode = OverlapMode::kIou};
    expect_clipped_areas(run(boxes_overlap_bev_call(boxes, boxes, options))[0], boxes, boxes,
                         options);
  }
}

TEST_P(Backends, BoxOverlapGivesNaNJustForNonFiniteBoxes) {
  const Tensor boxes = tensor(DType::kFloat32, {40, 5}, [&] {
    return random.integer(0, 9) == 0 ? random.pick<double>({NAN, INFINITY})
                                     : random.pick({0.0, 1e-30, 1.0, -3.0, 3e38});
  });
  const auto is_finite = [&](int64_t box) {
    return std::ranges::all_of(std::span(boxes.values()).subspan(5 * box, 5),
                               [](double v) { return std::isfinite(v); });
  };
  const std::vector<double> iou =
      values_of(run(boxes_overlap_bev_call(boxes, boxes, {.mode = OverlapMode::kIou}))[0]);
  for (int64_t i = 0; i < std::ssize(iou); ++i) {
    EXPECT_TRUE(is_finite(i / 40) && is_finite(i % 40) ? iou[i] >= 0 && iou[i] <= 1
                                                       : std::isnan(iou[i]))
        << i << ": " << iou[i];
  }
}

}  // namespace
}  // namespace bevops::testing

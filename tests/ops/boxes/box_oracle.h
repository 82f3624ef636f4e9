// Boxes as polygons in extended precision, by means that share nothing with the library.
#pragma once

#include <cmath>
#include <complex>
#include <numbers>
#include <vector>

#include "support/tensor.h"

namespace bevops::testing::box_oracle {

using Point = std::complex<long double>;
using Polygon = std::vector<Point>;
using Row = std::vector<long double>;

inline Row row_of(const Tensor& array, int64_t index) {
  const int64_t columns = array.view().shape[array.view().rank() - 1];
  const auto first = array.values().begin() + (index * columns);
  return {first, first + columns};
}

inline long double cross(Point a, Point b) { return (a.real() * b.imag()) - (a.imag() * b.real()); }

// Positive on the inner side of an edge.
inline long double depth_in(const Polygon& box, size_t side, Point p) {
  return cross(box[(side + 1) % 4] - box[side], p - box[side]);
}

inline long double area(const Polygon& polygon) {
  long double twice = 0;
  for (size_t i = 2; i < polygon.size(); ++i)
    twice += cross(polygon[i - 1] - polygon[0], polygon[i] - polygon[0]);
  return twice / 2;
}

// Sutherland and Hodgman's clipping.
inline long double common_area(const Polygon& a, const Polygon& b) {
  if (area(a) == 0 || area(b) == 0) return 0;
  Polygon common = a;
  for (size_t side = 0; side < 4; ++side) {
    const auto inside = [&](Point p) { return depth_in(b, side, p); };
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
  return area(common);
}

// An operator that ignores z sees a depth of 1.
struct Prism {
  Polygon base;
  long double bottom = 0;
  long double top = 1;

  long double volume() const { return area(base) * (top - bottom); }

  bool holds(const Row& point) const {
    for (size_t side = 0; side < 4; ++side) {
      if (depth_in(base, side, {point[0], point[1]}) <= 0) return false;
    }
    return bottom <= point[2] && point[2] <= top;
  }
};

inline int64_t columns_of(BoxFormat format) {
  if (format == BoxFormat::kXyxy) return 4;
  return format == BoxFormat::kXyxyr || format == BoxFormat::kXywhr ? 5 : 7;
}

inline bool has_corners(BoxFormat format) {
  return format != BoxFormat::kXywhr && format != BoxFormat::kXyzwhdr;
}
inline bool has_corners(Box3dFormat format) { return format == Box3dFormat::kXyzxyzr; }

inline double margin_of(const BoxOverlapOptions& options) { return options.margin; }
inline double margin_of(const auto& /*options*/) { return 0; }

template <class Options>
Prism prism_of(const Row& row, const Options& options) {
  constexpr bool kSolid = requires { options.origin; };
  const bool corners = has_corners(options.format);
  const long double margin = margin_of(options);

  Point centre(row[0], row[1]);
  Point size(row[row.size() / 2], row[(row.size() / 2) + 1]);
  if (corners) {
    size -= centre;
    centre += size / 2.0L;
  }
  const long double unit = options.degrees ? std::numbers::pi_v<long double> / 180 : 1;
  const long double angle = row.size() == 4 ? 0 : row.back();
  const Point turn = std::polar(1.0L, angle * (options.clockwise ? unit : -unit));
  const long double u = (std::abs(size.real()) + margin) / 2;
  const long double v = (std::abs(size.imag()) + margin) / 2;
  Prism prism{{{u, -v}, {u, v}, {-u, v}, {-u, -v}}};
  for (Point& point : prism.base) point = centre + (turn * point);
  if constexpr (kSolid) {
    const long double depth = std::abs(corners ? row[5] - row[2] : row[5]);
    const long double below = options.origin == BoxOrigin::kCenter ? depth / 2 : 0;
    prism.bottom = corners ? std::min(row[2], row[5]) : row[2] - below;
    prism.top = corners ? std::max(row[2], row[5]) : prism.bottom + depth;
  }
  return prism;
}

inline long double overlap_of(const Prism& a, const Prism& b, OverlapMode mode) {
  const long double common =
      common_area(a.base, b.base) * (std::min(a.top, b.top) - std::max(a.bottom, b.bottom));
  if (common <= 0) return 0;
  if (mode == OverlapMode::kOverlap) return common;
  return common / (mode == OverlapMode::kIof ? a.volume() : a.volume() + b.volume() - common);
}

template <class Options>
Options solid_options(Random& random) {
  return {.format = static_cast<Box3dFormat>(random.integer(0, 1)),
          .origin = static_cast<BoxOrigin>(random.integer(0, 1)),
          .clockwise = random.flip(),
          .degrees = random.flip()};
}

}  // namespace bevops::testing::box_oracle

// What the back ends of boxes_overlap_bev share.
#pragma once

#include <cmath>

#include "bevops/boxes_overlap_bev.h"
#include "core/operator.h"

namespace bevops::box_overlap {

// How to read a row of numbers as a box.
struct BoxReading {
  explicit BoxReading(const BoxOverlapOptions& options)
      : corners(options.format == BoxFormat::kXyxyr || options.format == BoxFormat::kXyzxyzr),
        degrees(options.degrees),
        turn(options.clockwise ? 1 : -1),
        growth(options.margin / 2) {
    if (options.format == BoxFormat::kXyzxyzr || options.format == BoxFormat::kXyzwhdr) {
      extent_column = 3;
      angle_column = 6;
    }
  }

  bool corners;
  bool degrees;
  double turn;
  double growth;
  int extent_column = 2;  // the first of two: the size, or the second corner
  int angle_column = 4;
};

// The lane-wise sine is exact up to this angle. Larger ones are first brought within it.
inline constexpr double kLargestPlainAngle = 1 << 20;

BEVOPS_HOST_DEVICE inline double within_plain_angles(double angle, bool degrees) {
  if (fabs(angle) <= kLargestPlainAngle) return angle;
  return degrees ? fmod(angle, 360.0) : atan2(sin(angle), cos(angle));
}

Backend cpu();
Backend cuda();

}  // namespace bevops::box_overlap

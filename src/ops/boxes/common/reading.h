// How the box operators read a row of numbers.
#pragma once

#include <cmath>

#include "bevops/box_format.h"
#include "core/views/layout.h"

namespace bevops::rotated {

// The numbers of a row of 7. With corners, the extents are the second corner.
enum Field : uint8_t { kX, kY, kZ, kExtentX, kExtentY, kExtentZ, kAngle };
inline constexpr int kFields = 7;

struct BoxReading {
  // From any box operator's options.
  template <class Options>
  static BoxReading of(const Options& options) {
    BoxReading reading{.degrees = options.degrees, .turn = options.clockwise ? 1.0 : -1.0};
    if constexpr (requires { options.origin; }) {
      reading.solid = true;
      reading.corners = options.format == Box3dFormat::kXyzxyzr;
      reading.from_bottom = !reading.corners && options.origin == BoxOrigin::kBottom;
    } else {
      reading.corners =
          options.format != BoxFormat::kXywhr && options.format != BoxFormat::kXyzwhdr;
      if (options.format < BoxFormat::kXyzxyzr) reading.columns = 5;
      if (options.format == BoxFormat::kXyxy) reading.columns = 4;
    }
    if constexpr (requires { options.margin; }) reading.growth = options.margin / 2;
    return reading;
  }

  BEVOPS_HOST_DEVICE static bool is_vertical(int field) { return field == kZ || field == kExtentZ; }
  BEVOPS_HOST_DEVICE bool is_upright() const { return columns == 4; }
  BEVOPS_HOST_DEVICE bool uses(int field) const {
    return is_vertical(field) ? solid : holds(field);
  }
  BEVOPS_HOST_DEVICE bool holds(int field) const {
    if (field == kAngle) return !is_upright();
    return columns == kFields || !is_vertical(field);
  }
  BEVOPS_HOST_DEVICE int column_of(int field) const {
    return columns == kFields ? field : field - (field / 3);
  }

  int columns = kFields;
  bool solid = false;  // z counts
  bool corners = false;
  bool from_bottom = false;
  bool degrees = false;
  double turn = 1;
  double growth = 0;
};

// The lane-wise sine is exact up to this angle. Larger ones are first brought within it.
inline constexpr double kLargestPlainAngle = 1 << 20;

BEVOPS_HOST_DEVICE inline double within_plain_angles(double angle, bool degrees) {
  if (fabs(angle) <= kLargestPlainAngle) return angle;
  return degrees ? fmod(angle, 360.0) : atan2(sin(angle), cos(angle));
}

}  // namespace bevops::rotated

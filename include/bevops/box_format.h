// How a row of numbers describes a box.
//
// Corners describe a box before it turns about its centre. Swapped corners and negative sizes mean
// their absolute extent. Any angle is allowed. With the option `clockwise`, an angle maps an offset
// (u, v) to (u cos - v sin, u sin + v cos), which is clockwise when y points down.
#pragma once

#include <cstdint>

namespace bevops {

// For the operators that see boxes from above, and ignore z.
enum class BoxFormat : uint8_t {
  kXyxyr,    // x1, y1, x2, y2, angle
  kXywhr,    // cx, cy, w, h, angle
  kXyzxyzr,  // x1, y1, z1, x2, y2, z2, angle
  kXyzwhdr,  // cx, cy, cz, size along x, size along y, size along z, angle
  kXyxy,     // x1, y1, x2, y2 of an upright box
};

// For the operators that need z.
enum class Box3dFormat : uint8_t { kXyzxyzr, kXyzwhdr };

// What the z of kXyzwhdr names. Corners give both faces, and ignore this.
enum class BoxOrigin : uint8_t { kCenter, kBottom };

}  // namespace bevops

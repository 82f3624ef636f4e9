// Whether a prepared box holds a point.
#pragma once

#include "ops/boxes/common/prepare.cuh"

namespace bevops::gpu {

#include "ops/boxes/common/containment.inc"

template <class Real>
BEVOPS_LANEWISE bool holds(const PreparedBox& given, Real x, Real y, Real z) {
  const SolidBox<Real>& solid = given.in<Real>();
  if (!is_between_faces(solid.height, z)) return false;
  const Real beyond = beyond_sides(solid.box, x, y);
  if (sizeof(Real) == 8 || is_clear_of_sides(solid.box, beyond)) return beyond < 0;
  return beyond_sides<double>(given.wide.box, x, y) < 0;
}

}  // namespace bevops::gpu

// Boxes as CPU kernels read them: one array for each field, with sines and cosines taken once.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/lanes.h"
#include "ops/boxes/common/reading.h"

namespace bevops::rotated {

// It holds each box twice: in double, and in float with the rests that rounding lost.
struct BoxTile {
  template <class Real>
  static constexpr int kBoxFields = sizeof(Real) == 4 ? 9 : 7;
  template <class Real>
  static constexpr int kHeightFields = sizeof(Real) == 4 ? 4 : 2;
  static constexpr int64_t kFlatBytes = (kBoxFields<float> * 4) + (kBoxFields<double> * 8);

  static constexpr int64_t bytes_per_box(bool solid) {
    return kFlatBytes + (solid ? (kHeightFields<float> * 4) + (kHeightFields<double> * 8) : 0);
  }

  // The first of the arrays of a Box's fields, or of a BoxHeight's.
  template <class Real>
  Real* boxes() const {
    return at<Real>(sizeof(Real) == 4 ? 0 : kBoxFields<float> * 4);
  }
  template <class Real>
  Real* heights() const {
    return at<Real>(kFlatBytes + (sizeof(Real) == 4 ? 0 : kHeightFields<float> * 4));
  }
  template <class Real>
  Real* at(int64_t bytes_per_box_before) const {
    return reinterpret_cast<Real*>(memory + (bytes_per_box_before * pitch));
  }

  std::byte* memory = nullptr;
  int64_t pitch = 0;  // a multiple of kMaxLanes
};

inline constexpr double kCyclesPerPreparedBox = 10;

// Spare lanes repeat the last box, so that they ask for no work that it does not.
void prepare_tile(ConstMatrix rows, int64_t count, const BoxReading& reading, BoxTile tile);

}  // namespace bevops::rotated

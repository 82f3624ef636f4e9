// What planners must know of the vector kernels.
#pragma once

#include <bit>
#include <cstdint>

#include "core/arithmetic.h"
#include "core/views/matrix.h"

namespace bevops {

// Scratch arrays are padded to the widest vector of any target, so that loops need no tail.
inline constexpr int64_t kMaxLanes = 16;

// For a list held as one array per field: room for a vector past the end, and an odd number of
// vectors, so that the fields do not compete for the same cache sets.
inline int64_t column_pitch(int64_t size) {
  return ((ceil_div(size, kMaxLanes) + 1) | 1) * kMaxLanes;
}

// An index's bits, to be carried in a lane beside numbers.
template <class Real>
Real index_as(int64_t index) {
  return std::bit_cast<Real>(static_cast<RowIndex<Real>>(index));
}

}  // namespace bevops

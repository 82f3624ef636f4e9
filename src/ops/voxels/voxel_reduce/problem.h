// What the back ends of voxel_reduce and its backward share.
#pragma once

#include <array>
#include <bit>

#include "bevops/voxel_reduce.h"
#include "core/runtime/operator.h"
#include "core/runtime/scenes.h"

namespace bevops::reduction {

enum ForwardInput : uint8_t { kFeatures, kCoords };
enum BackwardInput : uint8_t { kGrad, kSavedFeatures, kInverse };

inline constexpr int kMaxColumns = 4;

inline Reduction reduction_of(const Call& call) {
  return call.options<VoxelReduceOptions>().reduce;
}

// A row's coordinates side by side make one number, which orders rows as they must be. It may be
// longer than a word, so sorts take it in parts, from the lowest bits up.
struct RowKey {
  // No coordinate of a column has more bits than its bound.
  RowKey(const std::array<uint64_t, kMaxColumns>& bounds, int64_t columns) {
    for (int64_t column = columns - 1; column >= 0; --column) {
      first_bit[column] = bits;
      bits += std::bit_width(bounds.at(column));
    }
  }

  // What a value that begins at `position` gives to the word that begins at `word`.
  static BEVOPS_HOST_DEVICE uint64_t share(uint64_t value, int position, int word) {
    const int shift = position - word;
    if (shift >= 64 || shift <= -64) return 0;
    return shift >= 0 ? value << shift : value >> -shift;
  }

  int first_bit[kMaxColumns] = {};
  int bits = 0;
};

Backend cpu_forward();
Backend cpu_backward();
Backend cuda_forward();
Backend cuda_backward();

}  // namespace bevops::reduction

// How the rows of a group are combined.
#pragma once

#include <cstdint>

namespace bevops {

enum class Reduction : uint8_t { kMax, kSum, kMean, kMin };

// Whether one row wins each channel.
constexpr bool is_extreme(Reduction reduction) {
  return reduction == Reduction::kMax || reduction == Reduction::kMin;
}

}  // namespace bevops

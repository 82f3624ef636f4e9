// How the rows of a group are combined.
#pragma once

#include <cstdint>

namespace bevops {

enum class Reduction : uint8_t { kMax, kSum, kMean };

}  // namespace bevops

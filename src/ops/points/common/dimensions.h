#pragma once

#include <cstdint>

namespace bevops {

// Calls work<kDimensions>() with the usual numbers of axes known when it is compiled, or else 0.
template <class Work>
void with_dimensions(int64_t dimensions, Work&& work) {
  if (dimensions == 2) return work.template operator()<2>();
  if (dimensions == 3) return work.template operator()<3>();
  work.template operator()<0>();
}

}  // namespace bevops

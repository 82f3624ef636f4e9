// How the points of an array divide into scenes. Scenes may be empty.
#pragma once

#include <optional>

#include "bevops/array.h"

namespace bevops {

// Give either offsets or ids. With neither, all points share one scene.
struct CloudScenes {
  std::optional<ArrayView> ptr;    // [B+1], rising from 0 to N
  std::optional<ArrayView> batch;  // [N], sorted
};

// The same for each of two arrays, x and y.
struct Scenes {
  std::optional<ArrayView> ptr_x;
  std::optional<ArrayView> ptr_y;
  std::optional<ArrayView> batch_x;
  std::optional<ArrayView> batch_y;
};

}  // namespace bevops

// What the box operators' schemas share.
#pragma once

#include "core/schema/declare.h"

namespace bevops::declare {

template <class Options>
Attribute box_format() {
  return choice("format", &Options::format, {"xyxyr", "xywhr", "xyzxyzr", "xyzwhdr", "xyxy"});
}
inline Size box_columns() { return by_choice("format", {5, 5, 7, 7, 4}); }

template <class Options>
Attribute box_3d_format() {
  return choice("format", &Options::format, {"xyzxyzr", "xyzwhdr"});
}

template <class Options>
Attribute box_origin() {
  return choice("origin", &Options::origin, {"center", "bottom"});
}

inline Shape with_or_without_batch(const Shape& one_scene) {
  Shape batched = one_scene;
  batched.sizes.insert(batched.sizes.begin(), "B");
  return by_rank({one_scene, batched});
}

}  // namespace bevops::declare

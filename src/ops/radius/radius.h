// What the back ends of radius and radius_padded share.
#pragma once

#include <cstdint>
#include <limits>

#include "bevops/radius.h"
#include "core/operator.h"
#include "ops/radius/scenes.h"

namespace bevops::neighbors {

// The points, and then each one's offsets and ids.
enum InputIndex : uint8_t { kX, kY, kPtrX, kPtrY, kBatchX, kBatchY };

inline SceneIndex scenes_of(const Call::Inputs& inputs, InputIndex points) {
  return {inputs[points].value().shape[0], inputs[kPtrX + points], inputs[kBatchX + points]};
}

inline bool is_padded(const Call& call) { return call.outputs().size() == 2; }

// Calls work<kDimensions>() with the usual numbers of axes known when it is compiled, or else 0.
template <class Work>
void with_dimensions(int64_t dimensions, Work&& work) {
  if (dimensions == 2) return work.template operator()<2>();
  if (dimensions == 3) return work.template operator()<3>();
  work.template operator()<0>();
}

template <class Real>
struct Rule {
  explicit Rule(const Call& call) {
    const auto& options = call.options<RadiusOptions>();
    const int64_t points = call.input(kX).shape[0];
    squared_radius = static_cast<Real>(options.r) * static_cast<Real>(options.r);
    cap = std::min(options.max_num_neighbors.value_or(points), points);
    capped = cap < points;
    nearest = capped && cap > 0 && options.keep == Keep::kNearest;
  }

  Real squared_radius;
  int64_t cap;
  bool capped;
  bool nearest;
};

Backend cpu();
Backend cuda();

}  // namespace bevops::neighbors

// What the back ends of radius, knn and their other forms share.
#pragma once

#include <cstdint>

#include "core/operator.h"
#include "ops/points/dimensions.h"
#include "ops/points/scenes.h"

namespace bevops::neighbors {

enum Side : uint8_t { kX, kY };

// A graph's one cloud plays both sides.
inline bool is_graph(const Call::Inputs& inputs) { return inputs.size() == 3; }
inline bool is_padded(const Call& call) { return call.outputs().size() == 2; }

inline CloudInputs inputs_of(const Call::Inputs& inputs, Side side) {
  return is_graph(inputs) ? CloudInputs{0, 1, 2} : CloudInputs{side, 2 + side, 4 + side};
}
inline const ArrayView& points_of(const Call::Inputs& inputs, Side side) {
  return inputs[inputs_of(inputs, side).points].value();
}
inline SceneIndex scenes_of(const Call::Inputs& inputs, Side side) {
  return inputs_of(inputs, side).scenes(inputs);
}

// Any of the operators' options.
struct Rule {
  template <class Real>
  BEVOPS_HOST_DEVICE Real squared_radius() const {
    return static_cast<Real>(radius) * static_cast<Real>(radius);
  }

  double radius = 0;
  int64_t cap = 0;      // at most the number of points
  bool capped = false;  // whether the cap can bind
  bool nearest = false;
  bool is_knn = false;  // there is no radius, and the nearest come first
  bool skips_self = false;
};

Rule rule_of(const Call& call);

struct EdgeRows {
  int64_t* queries;
  int64_t* neighbors;
};

inline EdgeRows allocate_edges(Job& job, int64_t edges) {
  auto* const first = job.allocate_output(0, {2, edges}).as<int64_t>();
  return is_graph(job.inputs) ? EdgeRows{first + edges, first} : EdgeRows{first, first + edges};
}

Backend radius_on_cpu();
Backend knn_on_cpu();
Backend cuda();

}  // namespace bevops::neighbors

// What the back ends of radius, knn and their other forms share.
#pragma once

#include <array>
#include <cstdint>

#include "core/runtime/operator.h"
#include "core/runtime/scenes.h"
#include "ops/points/common/dimensions.h"

namespace bevops::neighbors {

enum Side : uint8_t { kX, kY };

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

// Which of the six operators a call is.
struct Form {
  struct Traits {
    Rule (*requested_rule)(const Call&);
    bool is_graph = false;  // one cloud plays both sides
    bool is_padded = false;
  };

  Form(const Schema& schema, const Traits& traits);

  Traits traits;
  std::array<CloudInputs, 2> clouds;  // by Side
};

inline bool is_graph(const Call& call) { return form_of<Form>(call).traits.is_graph; }
inline bool is_padded(const Call& call) { return form_of<Form>(call).traits.is_padded; }
inline CloudInputs inputs_of(const Call& call, Side side) {
  return form_of<Form>(call).clouds.at(side);
}
inline const ArrayView& points_of(const Call& call, Side side) {
  return call.input(inputs_of(call, side).points);
}
inline SceneIndex scenes_of(const Job& job, Side side) {
  return inputs_of(job.call, side).scenes(job.inputs);
}

Rule rule_of(const Call& call);

struct EdgeRows {
  int64_t* queries;
  int64_t* neighbors;
};

inline EdgeRows allocate_edges(Job& job, int64_t edges) {
  auto* const first = job.allocate_output(0, {2, edges}).as<int64_t>();
  return is_graph(job.call) ? EdgeRows{first + edges, first} : EdgeRows{first, first + edges};
}

Backend radius_on_cpu();
Backend knn_on_cpu();
Backend cuda();

}  // namespace bevops::neighbors

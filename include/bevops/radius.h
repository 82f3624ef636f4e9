// radius: for each point of y, the points of x in the same scene that are closer than r.
//
//   x [Nx,D], y [Ny,D]  ->  int64 [2,E]: row 0 indexes y, row 1 indexes x; ordered by y, then x
//
// - A pair counts when d² < r². Both are rounded at each step in the points' type (float64 if
//   either input is, else float32), with no fused multiply-add, so every back end agrees.
// - Self pairs stay. A non-finite point is nobody's neighbour.
// - Time and memory follow points plus results.
#pragma once

#include <cstdint>
#include <optional>

#include "bevops/call.h"
#include "bevops/scenes.h"

namespace bevops {

// Which neighbours stay under a cap.
enum class Keep : uint8_t {
  kFirst,    // the lowest indices
  kNearest,  // the closest, ties to the lower index
};

struct RadiusOptions {
  double r = 0.0;
  std::optional<int64_t> max_num_neighbors;
  Keep keep = Keep::kFirst;
};

Call radius_call(const ArrayView& x, const ArrayView& y, const RadiusOptions& options,
                 const Scenes& scenes = {});

inline Array radius(const ArrayView& x, const ArrayView& y, const RadiusOptions& options,
                    const Scenes& scenes = {}, const Context& context = {}) {
  return radius_call(x, y, options, scenes).run(context)[0];
}

// The same neighbours in arrays of fixed size, so that CUDA need not synchronise.
// max_num_neighbors must be set.
struct PaddedNeighbors {
  Array indices;  // [Ny,max_num_neighbors], padded with -1
  Array counts;   // [Ny]
};

Call radius_padded_call(const ArrayView& x, const ArrayView& y, const RadiusOptions& options,
                        const Scenes& scenes = {});

inline PaddedNeighbors radius_padded(const ArrayView& x, const ArrayView& y,
                                     const RadiusOptions& options, const Scenes& scenes = {},
                                     const Context& context = {}) {
  const auto outputs = radius_padded_call(x, y, options, scenes).run(context);
  return {outputs[0], outputs[1]};
}

// radius of x with itself. Row 0 is the neighbour and row 1 the centre; edges are ordered by
// centre.
struct RadiusGraphOptions {
  double r = 0.0;
  std::optional<int64_t> max_num_neighbors;
  Keep keep = Keep::kFirst;
  bool loop = false;  // if not, the point itself is left out before the cap applies
};

Call radius_graph_call(const ArrayView& x, const RadiusGraphOptions& options,
                       const CloudScenes& scenes = {});

inline Array radius_graph(const ArrayView& x, const RadiusGraphOptions& options,
                          const CloudScenes& scenes = {}, const Context& context = {}) {
  return radius_graph_call(x, options, scenes).run(context)[0];
}

}  // namespace bevops

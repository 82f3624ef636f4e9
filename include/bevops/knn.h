// knn: for each point of y, the k nearest points of x in the same scene.
//
//   x [Nx,D], y [Ny,D]  ->  int64 [2,E]: row 0 indexes y, row 1 indexes x
//
// - Edges are ordered by y, and then nearest first, with ties to the lower index. The distance is
//   that of radius.
// - A scene with fewer than k points gives fewer edges.
// - A non-finite point has no neighbours, and is nobody's neighbour.
#pragma once

#include <cstdint>

#include "bevops/call.h"
#include "bevops/radius.h"
#include "bevops/scenes.h"

namespace bevops {

struct KnnOptions {
  int64_t k = 1;
};

Call knn_call(const ArrayView& x, const ArrayView& y, const KnnOptions& options,
              const Scenes& scenes = {});

inline Array knn(const ArrayView& x, const ArrayView& y, const KnnOptions& options,
                 const Scenes& scenes = {}, const Context& context = {}) {
  return knn_call(x, y, options, scenes).run(context)[0];
}

// The same neighbours in arrays of fixed size, [Ny,k] and [Ny], so that CUDA need not synchronise.
Call knn_padded_call(const ArrayView& x, const ArrayView& y, const KnnOptions& options,
                     const Scenes& scenes = {});

inline PaddedNeighbors knn_padded(const ArrayView& x, const ArrayView& y, const KnnOptions& options,
                                  const Scenes& scenes = {}, const Context& context = {}) {
  const auto outputs = knn_padded_call(x, y, options, scenes).run(context);
  return {outputs[0], outputs[1]};
}

// knn of x with itself. Row 0 is the neighbour and row 1 the centre; edges are ordered by centre.
struct KnnGraphOptions {
  int64_t k = 1;
  bool loop = false;  // whether a point may be one of its own k
};

Call knn_graph_call(const ArrayView& x, const KnnGraphOptions& options,
                    const CloudScenes& scenes = {});

inline Array knn_graph(const ArrayView& x, const KnnGraphOptions& options,
                       const CloudScenes& scenes = {}, const Context& context = {}) {
  return knn_graph_call(x, options, scenes).run(context)[0];
}

}  // namespace bevops

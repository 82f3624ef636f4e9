// What the searches on CUDA are given, and where they put what they find.
#pragma once

#include "ops/points/common/tree.cuh"
#include "ops/points/neighbors/problem.h"

namespace bevops::gpu {

template <class Real>
struct SearchSpace {
  Columns<Real> x, y;
  SceneIndex scenes_x, scenes_y;
  neighbors::Rule rule;

  __device__ int64_t skipped_by(int64_t query) const { return rule.skips_self ? query : -1; }
};

struct Findings {
  __device__ int64_t* row_of(int64_t query) const {
    return neighbors + (starts != nullptr ? starts[query] : query * row_length);
  }

  // A warp writes all but the neighbours themselves.
  __device__ void finish_row(int64_t query, int lane, int64_t count) const {
    if (starts != nullptr) {
      for (int64_t i = lane; i < count; i += kWarpSize) queries[starts[query] + i] = query;
      return;
    }
    if (lane == 0) counts[query] = count;
    for (int64_t i = count + lane; i < row_length; i += kWarpSize) row_of(query)[i] = -1;
  }

  int64_t* neighbors;
  // As edges: where each query's begin, and the row that repeats the query. Or else null.
  const int64_t* starts;
  int64_t* queries;
  // Padded: the length of a query's row, and the counts.
  int64_t row_length;
  int64_t* counts;
};

}  // namespace bevops::gpu

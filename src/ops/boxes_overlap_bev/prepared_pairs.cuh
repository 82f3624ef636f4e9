// Prepares both arrays' boxes for the CUDA kernels of either pass.
#pragma once

#include "ops/boxes/prepare.cuh"
#include "ops/boxes_overlap_bev/overlap.h"

namespace bevops::gpu {

using box_overlap::OverlapProblem;

// Aligned pairs go in chunks whose prepared boxes stay in the L2 cache.
inline constexpr int64_t kAlignedChunk = 1 << 16;

struct PreparedSide {
  const PreparedBox* boxes;
  int64_t first;  // the row that boxes[0] came from
  int64_t count;
};

inline Region reserve_prepared_pairs(Plan& plan, const OverlapProblem& problem) {
  const int64_t boxes = problem.counts[0] + problem.counts[1];
  return reserve(plan, checked_product(problem.aligned ? std::min(boxes, 2 * kAlignedChunk) : boxes,
                                       sizeof(PreparedBox)));
}

// Calls work(a, b) once, or once for each chunk of aligned pairs.
template <class Work>
void with_prepared_pairs(const Job& job, const OverlapProblem& problem, Region region, Work work) {
  auto* const prepared = job.at<PreparedBox>(region);
  const auto take = [&](Range a, Range b) {
    prepare_boxes(job, problem.reading, prepared, {problem.boxes[0].from(a.begin), a.size()},
                  {problem.boxes[1].from(b.begin), b.size()});
    work(PreparedSide{prepared, a.begin, a.size()},
         PreparedSide{prepared + a.size(), b.begin, b.size()});
  };
  if (!problem.aligned) return take({0, problem.counts[0]}, {0, problem.counts[1]});
  for (int64_t chunk = 0; chunk < ceil_div(problem.counts[0], kAlignedChunk); ++chunk) {
    const Range pairs = piece(chunk, kAlignedChunk, problem.counts[0]);
    take(pairs, pairs);
  }
}

}  // namespace bevops::gpu

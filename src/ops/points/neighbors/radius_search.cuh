// The search within a radius on CUDA. A warp walks its query's candidates in index order, 32 at a
// time; a ballot puts the hits in order.
#pragma once

#include "ops/points/neighbors/cell_grid.cuh"
#include "ops/points/neighbors/search.cuh"

namespace bevops::gpu {

// A scene up to this size is scanned whole, which is quicker than finding a list.
inline constexpr int64_t kSmallScene = 512;

// Finds the lowest indices, up to the cap. If there is nowhere to put them, it only counts them.
template <class Real, int kDimensions>
struct FindFirst {
  static constexpr int kResidentBlocks = 4;

  SearchSpace<Real> space;
  CellGrid grid;
  Findings findings;

  __device__ void operator()(int64_t block) const {
    const Team warp(block, kWarpShift);
    const int64_t query = warp.item;
    if (query >= space.y.size) return;
    const int64_t scene = space.scenes_y.scene_of(query);
    const Range members = space.scenes_x.points_in(scene);
    const bool is_listed = grid.lists != nullptr && members.end - members.begin > kSmallScene;
    const Range list = is_listed ? grid.list_for(space.y, query, scene) : members;
    const Centre<Real, kDimensions> centre(space.y, query);
    const Real limit = space.rule.template squared_radius<Real>();
    const int64_t cap = space.rule.cap;
    int64_t* const row = findings.neighbors != nullptr ? findings.row_of(query) : nullptr;

    int64_t found = 0;
    for (int64_t first = list.begin; first < list.end && found < cap; first += kWarpSize) {
      int64_t point = first + warp.lane;
      if (is_listed) point = point < list.end ? int64_t{grid.points[point]} : -1;
      const bool hit = holds(members, point) && point != space.skipped_by(query) &&
                       centre.distance_to(space.x, point) < limit;
      const unsigned hits = __ballot_sync(kWholeWarp, hit);
      const int64_t place = found + __popc(hits & ((1U << warp.lane) - 1));
      if (hit && row != nullptr && place < cap) row[place] = point;
      found += __popc(hits);
    }
    if (row != nullptr) return findings.finish_row(query, warp.lane, std::min(found, cap));
    if (warp.lane == 0) findings.counts[query] = std::min(found, cap);
  }
};

}  // namespace bevops::gpu

// The search for the nearest in many dimensions, where boxes rule out little. A warp compares a few
// queries with their whole scenes, a tile at a time, so that each coordinate loaded serves several.
#pragma once

#include "ops/points/neighbors/ranking.cuh"

namespace bevops::gpu {

inline constexpr int kScanQueries = 4;
inline constexpr int kScanPoints = 4;  // for each lane
static_assert(kScanPoints * kWarpSize <= kColumnSlack);

template <class Real>
struct PairTile {
  template <class Function>
  static BEVOPS_LANEWISE PairTile of(Function function) {
    PairTile tile;
    BEVOPS_UNROLL
    for (int query = 0; query < kScanQueries; ++query) {
      BEVOPS_UNROLL
      for (int point = 0; point < kScanPoints; ++point)
        tile.at[query][point] = function(query, point);
    }
    return tile;
  }
  BEVOPS_LANEWISE PairTile operator+(const PairTile& other) const {
    return of([&](int i, int j) { return at[i][j] + other.at[i][j]; });
  }
  BEVOPS_LANEWISE PairTile operator*(const PairTile& other) const {
    return of([&](int i, int j) { return at[i][j] * other.at[i][j]; });
  }

  Real at[kScanQueries][kScanPoints];
};

template <class Real>
struct ScanForNearest {
  static constexpr int kResidentBlocks = sizeof(Real) == 4 ? 2 : 1;

  SearchSpace<Real> space;
  PointTree<Real> tree;  // for its points alone
  Findings findings;

  // Points are counted in 31 bits.
  struct Query {
    uint32_t index;
    uint32_t begin = 0, end = 0;  // of its scene; empty if it can have no neighbours
    uint32_t count = 0;
    Ranking<Real> ranking;
  };
  using Queries = Query[kScanQueries];

  __device__ void operator()(int64_t block) const {
    const Team warp(block, kWarpShift);
    const int64_t first = warp.item * kScanQueries;
    if (first >= space.y.size) return;
    Queries queries;
    BEVOPS_UNROLL
    for (int i = 0; i < kScanQueries; ++i) {
      Query& query = queries[i];
      query.index = static_cast<uint32_t>(std::min(first + i, space.y.size - 1));
      if (first + i >= space.y.size || !space.y.is_finite(query.index)) continue;
      const Range scene = space.scenes_x.points_in(space.scenes_y.scene_of(query.index));
      query.begin = static_cast<uint32_t>(scene.begin);
      query.end = static_cast<uint32_t>(scene.end);
    }
    int64_t found = 0;
    while (found < space.rule.cap && search(queries, warp.lane, wanted_after(space.rule, found)))
      found += kWarpSize;
    BEVOPS_UNROLL
    for (int i = 0; i < kScanQueries; ++i) {
      if (first + i < space.y.size)
        finish_ranked_row(space.rule, findings, first + i, warp.lane, queries[i].count);
    }
  }

  // Returns whether any query may have more.
  BEVOPS_LANEWISE bool search(Queries& queries, int lane, int wanted) const {
    uint32_t begin = kNoPoint;
    uint32_t end = 0;
    BEVOPS_UNROLL
    for (Query& query : queries) {
      query.ranking.begin(space.rule);
      if (query.begin == query.end) continue;
      begin = std::min(begin, query.begin);
      end = std::max(end, query.end);
    }
    for (; begin < end; begin += kScanPoints * kWarpSize) offer_tile(queries, begin, lane, wanted);
    bool more = false;
    BEVOPS_UNROLL
    for (Query& query : queries) {
      const int found =
          query.ranking.end(space.rule, lane, wanted, findings.row_of(query.index) + query.count);
      query.count += found;
      if (found < kWarpSize) query.end = query.begin;
      more |= found == kWarpSize;
    }
    return more;
  }

  BEVOPS_LANEWISE void offer_tile(Queries& queries, uint32_t first, int lane, int wanted) const {
    const auto place = [&](int j) { return first + (j * kWarpSize) + lane; };
    // The ends of a tile may lie in the columns' slack.
    const Real* const points = tree.points.data + place(0);
    const Real* const centres = space.y.data + queries[0].index;
    const PairTile<Real> distances = sum_of_squares(space.x.dimensions, [&](int64_t axis) {
      const Real* const of_points = points + (axis * tree.points.size);
      const Real* const of_centres = centres + (axis * space.y.size);
      return PairTile<Real>::of(
          [&](int i, int j) { return of_points[j * kWarpSize] - of_centres[i]; });
    });
    BEVOPS_UNROLL
    for (int j = 0; j < kScanPoints; ++j) {
      const uint32_t point = place(j) < space.x.size ? tree.indices[place(j)] : kNoPoint;
      BEVOPS_UNROLL
      for (int i = 0; i < kScanQueries; ++i) {
        Query& query = queries[i];
        const bool counts = place(j) >= query.begin && place(j) < query.end &&
                            point != space.skipped_by(query.index);
        query.ranking.offer(
            counts ? Candidate<Real>{distances.at[i][j], point} : Candidate<Real>::none(), lane,
            wanted);
      }
    }
  }
};

}  // namespace bevops::gpu

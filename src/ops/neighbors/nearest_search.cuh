// The search for the nearest on CUDA. A warp walks the tree of boxes, nearer children first, and
// keeps the best 32 in order across its lanes. For more it walks again, through the shell that lies
// beyond the last one found.
#pragma once

#include <bit>
#include <limits>

#include "ops/neighbors/search.cuh"

namespace bevops::gpu {

template <class Real>
struct Candidate {
  // It comes after every point, even one whose distance overflows.
  static __device__ Candidate none() { return {std::numeric_limits<Real>::infinity(), kNoPoint}; }

  __device__ bool precedes(Candidate other) const {
    return distance < other.distance || (distance == other.distance && index < other.index);
  }
  __device__ Candidate of_lane(int lane) const {
    return {__shfl_sync(kWholeWarp, distance, lane), __shfl_sync(kWholeWarp, index, lane)};
  }

  Real distance;
  uint32_t index;
};

template <class Real, int kDimensions>
class NearestWalk {
 public:
  // The query is finite, and the scene is not empty.
  __device__ NearestWalk(const SearchSpace<Real>& space, const PointTree<Real>& tree,
                         const Team& warp, Range scene)
      : tree_(tree),
        centre_(space.y, warp.item),
        scene_(scene),
        skipped_(space.skipped_by(warp.item)),
        lane_(warp.lane),
        limit_(space.rule.is_knn ? Candidate<Real>::none()
                                 : Candidate<Real>{space.rule.template squared_radius<Real>(), 0}) {
  }

  // Writes the next `wanted` indices, at most 32, and returns how many there were.
  BEVOPS_LANEWISE int find_next(int wanted, int64_t* to) {
    kept_ = worst_ = limit_;
    last_lane_ = wanted - 1;
    enter<kMaxLevels - 1>(0);
    passed_ = worst_;
    const bool found = lane_ < wanted && kept_.precedes(limit_);
    if (found) to[lane_] = kept_.index;
    return __popc(__ballot_sync(kWholeWarp, found));
  }

 private:
  // The best that a node can hold. The lowest index settles ties, so that a crowd of duplicates is
  // left once enough of them are in.
  BEVOPS_LANEWISE Candidate<Real> bound_of(int level, int64_t node) const {
    if (!holds(nodes_over(scene_, level), node)) return Candidate<Real>::none();
    node += tree_.first_node[level];
    if (passed_.distance > 0 && tree_.farthest(centre_, node) < passed_.distance)
      return Candidate<Real>::none();
    return {tree_.nearest(centre_, node), tree_.lowest_index[node]};
  }

  // The lane of about the nearest child that is still worth a visit, or -1.
  BEVOPS_LANEWISE int choose(Candidate<Real> bound) const {
    constexpr uint32_t kLaneBits = kWarpSize - 1;
    uint32_t bits = 0;
    if constexpr (sizeof(Real) == 4) {
      bits = std::bit_cast<uint32_t>(bound.distance);
    } else {
      bits = static_cast<uint32_t>(std::bit_cast<uint64_t>(bound.distance) >> 32);
    }
    const uint32_t best = max_in_warp(bound.precedes(worst_) ? ~((bits & ~kLaneBits) | lane_) : 0);
    return best == 0 ? -1 : static_cast<int>(~best & kLaneBits);
  }

  // Visits the children of `parent`, which are nodes of kLevel. Recursion is unrolled, so that each
  // level's bounds stay in registers; above the top, there is just one child.
  template <int kLevel>
  BEVOPS_LANEWISE void enter(int64_t parent) {
    if constexpr (kLevel < 0) {
      scan(parent);
    } else {
      const bool exists = kLevel < tree_.levels;
      Candidate<Real> bound =
          exists ? bound_of(kLevel, (parent * kWarpSize) + lane_) : Candidate<Real>::none();
      for (int child = exists ? choose(bound) : 0; child >= 0;
           child = exists ? choose(bound) : -1) {
        if (child == lane_) bound = Candidate<Real>::none();
        enter<kLevel - 1>((parent * kWarpSize) + child);
      }
    }
  }

  BEVOPS_LANEWISE void scan(int64_t leaf) {
    const int64_t place = (leaf * kWarpSize) + lane_;
    Candidate<Real> own = Candidate<Real>::none();
    if (holds(scene_, place) && tree_.indices[place] != skipped_)
      own = {centre_.distance_to(tree_.points, place), tree_.indices[place]};
    for_each_voter(own.precedes(worst_) && passed_.precedes(own), [&](int lane) {
      const Candidate<Real> next = own.of_lane(lane);
      const Candidate<Real> before = kept_.of_lane(lane_ > 0 ? lane_ - 1 : 0);
      if (next.precedes(kept_)) kept_ = lane_ > 0 && next.precedes(before) ? before : next;
    });
    worst_ = kept_.of_lane(last_lane_);
  }

  const PointTree<Real>& tree_;
  Centre<Real, kDimensions> centre_;
  Range scene_;
  int64_t skipped_;
  int lane_;
  int last_lane_ = 0;
  Candidate<Real> limit_;
  Candidate<Real> passed_{-1, 0};  // the last of the earlier walks
  Candidate<Real> kept_{};
  Candidate<Real> worst_{};
};

// A bitonic network whose comparisons all send the lower first, so that any length will do.
BEVOPS_LANEWISE void sort_in_warp(int64_t* row, int64_t count, int lane) {
  for (int64_t run = 1; run < count; run *= 2) {
    for (int64_t step = run; step > 0; step /= 2) {
      __syncwarp();
      for (int64_t i = lane; i < count; i += kWarpSize) {
        const int64_t other = i ^ (step == run ? (2 * run) - 1 : step);
        if (other <= i || other >= count) continue;
        const int64_t first = row[i];
        const int64_t second = row[other];
        row[i] = std::min(first, second);
        row[other] = std::max(first, second);
      }
    }
  }
}

template <class Real, int kDimensions>
struct FindNearest {
  SearchSpace<Real> space;
  PointTree<Real> tree;
  Findings findings;

  __device__ void operator()(int64_t block) const {
    const Team warp(block, kWarpShift);
    if (warp.item >= space.y.size) return;
    const Range scene = space.scenes_x.points_in(space.scenes_y.scene_of(warp.item));
    int64_t* const row = findings.row_of(warp.item);
    int64_t count = 0;
    if (scene.end > scene.begin && space.y.is_finite(warp.item)) {
      NearestWalk<Real, kDimensions> walk(space, tree, warp, scene);
      for (int found = kWarpSize; found == kWarpSize && count < space.rule.cap; count += found) {
        const int64_t left = space.rule.cap - count;
        found = walk.find_next(left < kWarpSize ? static_cast<int>(left) : kWarpSize, row + count);
      }
    }
    if (!space.rule.is_knn) sort_in_warp(row, count, warp.lane);
    findings.finish_row(warp, count);
  }
};

// With no radius, a query's count needs no search. A thread takes one query.
template <class Real>
struct CountNearest {
  SearchSpace<Real> space;
  PointTree<Real> tree;
  int64_t* counts;

  __device__ void operator()(int64_t block) const {
    const int64_t query = thread_in_grid(block);
    if (query >= space.y.size) return;
    const Range finite =
        tree.finite_places(space.scenes_x.points_in(space.scenes_y.scene_of(query)));
    const int64_t others = finite.end - finite.begin - (space.rule.skips_self ? 1 : 0);
    counts[query] = space.y.is_finite(query) ? std::min(others, space.rule.cap) : 0;
  }
};

}  // namespace bevops::gpu

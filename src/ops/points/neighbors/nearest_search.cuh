// The search for the nearest on CUDA. A warp walks the tree of boxes, nearer children first.
#pragma once

#include <bit>

#include "ops/points/neighbors/ranking.cuh"

namespace bevops::gpu {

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
        lane_(warp.lane) {}

  // Writes the next `wanted` indices, at most 32, and returns how many there were.
  BEVOPS_LANEWISE int find_next(const neighbors::Rule& rule, int wanted, int64_t* to) {
    wanted_ = wanted;
    ranking_.begin(rule);
    enter<kMaxLevels - 1>(0);
    return ranking_.end(rule, lane_, wanted, to);
  }

 private:
  // The best that a node can hold. The lowest index settles ties, so that a crowd of duplicates is
  // left once enough of them are in.
  BEVOPS_LANEWISE Candidate<Real> bound_of(int level, int64_t node) const {
    if (!holds(nodes_over(scene_, level), node)) return Candidate<Real>::none();
    node += tree_.first_node[level];
    const Real passed = ranking_.distance_passed();
    if (passed > 0 && tree_.farthest(centre_, node) < passed) return Candidate<Real>::none();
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
    const uint32_t best = max_in_warp(ranking_.wants(bound) ? ~((bits & ~kLaneBits) | lane_) : 0);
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
    ranking_.offer(own, lane_, wanted_);
  }

  const PointTree<Real>& tree_;
  Centre<Real, kDimensions> centre_;
  Range scene_;
  int64_t skipped_;
  int lane_;
  int wanted_ = 0;
  Ranking<Real> ranking_;
};

template <class Real, int kDimensions>
struct FindNearest {
  static constexpr int kResidentBlocks = [] {
    if (kDimensions == 0) return 1;
    return sizeof(Real) == 4 ? 3 : 2;
  }();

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
      for (int found = kWarpSize; found == kWarpSize && count < space.rule.cap; count += found)
        found = walk.find_next(space.rule, wanted_after(space.rule, count), row + count);
    }
    finish_ranked_row(space.rule, findings, warp.item, warp.lane, count);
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

// A tree of boxes on CUDA, with a child for each lane of a warp. Each scene's points are put in
// Z-order; a node of level 0 bounds 32 of them, and a higher one 32 nodes. A node may reach into
// the next scene.
#pragma once

#include "ops/points/common/z_order.cuh"

namespace bevops::gpu {

inline constexpr int kMaxLevels = 6;
// The index in the place of a non-finite point. These come last in their scene.
inline constexpr uint32_t kNoPoint = UINT32_MAX;

// The nodes of a level that hold any of `places`, which is not empty.
__device__ __forceinline__ Range nodes_over(Range places, int level) {
  const int shift = kWarpShift * (level + 1);
  return {places.begin >> shift, ((places.end - 1) >> shift) + 1};
}

__device__ __forceinline__ bool holds(Range range, int64_t i) {
  return i >= range.begin && i < range.end;
}

template <class Real>
struct PointTree {
  Columns<Real> points;
  const uint32_t* indices;
  // For the nodes of all levels, the lowest first.
  Columns<Real> low, high;
  const uint32_t* lowest_index;
  int levels;
  int64_t first_node[kMaxLevels];

  __device__ Range finite_places(Range scene) const {
    return {scene.begin, end_of_run(scene, [&](int64_t i) { return indices[i] != kNoPoint; })};
  }

  template <int kDimensions>
  BEVOPS_LANEWISE Real nearest(const Centre<Real, kDimensions>& centre, int64_t node) const {
    return centre.squared([&](Real own, int64_t axis) {
      return gap_to_box(own, low.at(node, axis), high.at(node, axis));
    });
  }

  template <int kDimensions>
  BEVOPS_LANEWISE Real farthest(const Centre<Real, kDimensions>& centre, int64_t node) const {
    return centre.squared([&](Real own, int64_t axis) {
      return reach_across_box(own, low.at(node, axis), high.at(node, axis));
    });
  }
};

struct TreePlan {
  TreePlan() = default;
  TreePlan(Plan& plan, int64_t size, int64_t dimensions, DType real);

  // Whether to stop at the points, which then keep their order but for the non-finite ones.
  bool points_only = false;
  int levels = 0;  // at least two, and the top one has at most 32 nodes
  int64_t first_node[kMaxLevels + 1] = {};
  ZOrderPlan order;
  NumberRegion points, boxes;
  Region<uint32_t> indices, lowest_index;
};

template <class Real>
PointTree<Real> build_tree(const TreePlan& plan, const Job& job, const Columns<Real>& cloud,
                           const SceneIndex& scenes);

}  // namespace bevops::gpu

// A k-d tree for each scene, on the CPU. A scene's finite points are reordered so that every node
// holds a run of them, and within a leaf they stay in index order.
#pragma once

#include "core/runtime/job.h"
#include "core/runtime/scenes.h"
#include "cpu/lanes.h"
#include "ops/points/common/points.h"

namespace bevops {

inline constexpr int kMaxTreeDepth = 128;

struct TreeNode;

struct ForestPlan {
  ForestPlan() = default;
  // `cloud` has the points along its last axis but one. A leaf has at most `leaf_size`.
  ForestPlan(Plan& plan, const ArraySpec& cloud, DType real, int64_t leaf_size,
             const Platform& platform);

  DType real = DType::kFloat32;
  int64_t size = 0;
  int64_t dimensions = 1;
  int64_t leaf_size = 1;
  Split split;
  NumberRegion points, boxes;
  Region<TreeNode> nodes;
  NumberRegion first_spare, second_spare;  // for each worker
};

struct TreeNode {
  int32_t begin = 0;
  int32_t end = 0;
  uint32_t children = 0;  // the first of two nodes side by side, or 0 in a leaf
  int32_t lowest_index = 0;

  Range places() const { return {begin, end}; }
};

template <class Real>
struct Forest {
  Forest(const ForestPlan& plan, const Job& job)
      : points{job.at<Real>(plan.points), column_pitch(plan.size), plan.dimensions, plan.size},
        nodes(job.at<TreeNode>(plan.nodes)),
        boxes(job.at<Real>(plan.boxes)) {}

  // Of a scene that is not empty.
  static uint32_t root(Range scene) { return static_cast<uint32_t>(2 * scene.begin); }
  Range finite_places(Range scene) const {
    return scene.size() > 0 ? nodes[root(scene)].places() : scene;
  }
  Bounds<Real> box(int64_t node) const {
    Real* const low = boxes + (2 * node * points.dimensions);
    return {low, low + points.dimensions};
  }

  Points<Real> points;
  TreeNode* nodes;
  Real* boxes;
};

void build_forest(const ForestPlan& plan, const Job& job, const ArrayView& cloud,
                  const SceneIndex& scenes);

}  // namespace bevops

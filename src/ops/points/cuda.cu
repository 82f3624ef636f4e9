// The kernels that prepare a cloud: the check of its scenes, and the building of its tree.
#include <limits>

#include "ops/points/tree.cuh"
#include "ops/points/z_order.h"

namespace bevops::gpu {
namespace {

struct CheckScenes {
  SceneIndex scenes;
  int64_t last_scene;

  __device__ void operator()(int64_t block) const {
    const int64_t i = thread_in_grid(block);
    BEVOPS_DEVICE_ASSERT(
        i >= scenes.entries() || scenes.entry_is_valid(i, last_scene),
        "offsets must rise from 0 to the number of points, and scene ids must be sorted");
  }
};

// A scene's finite points make one group, and its others the next.
template <class Real>
struct GroupPoints {
  Columns<Real> cloud;
  SceneIndex scenes;
  uint32_t* groups;
  uint32_t* indices;

  __device__ void operator()(int64_t block) const {
    const int64_t point = thread_in_grid(block);
    if (point >= cloud.size) return;
    const int64_t first = scenes.points_in(scenes.scene_of(point)).begin;
    groups[point] = static_cast<uint32_t>((2 * first) + (cloud.is_finite(point) ? 0 : 1));
    indices[point] = static_cast<uint32_t>(point);
  }
};

// A non-finite point becomes NaN, which no box takes in.
template <class Real>
struct ArrangePoints {
  Columns<Real> cloud;
  const uint32_t* groups;
  uint32_t* indices;
  Real* arranged;

  __device__ void operator()(int64_t block) const {
    const int64_t place = thread_in_grid(block);
    if (place >= cloud.size) return;
    const uint32_t point = indices[place];
    const bool finite = groups[point] % 2 == 0;
    for (int64_t axis = 0; axis < cloud.dimensions; ++axis) {
      arranged[(axis * cloud.size) + place] =
          finite ? cloud.at(point, axis) : std::numeric_limits<Real>::quiet_NaN();
    }
    if (!finite) indices[place] = kNoPoint;
  }
};

// A thread bounds one node along one axis, from a cache line of each bound of its children.
template <class Real>
struct BoundNodes {
  Columns<Real> child_low, child_high;
  const uint32_t* child_index;
  Range children;
  Range nodes;
  int64_t pitch;
  Real* low;
  Real* high;
  uint32_t* lowest_index;

  __device__ void operator()(int64_t block) const {
    const int64_t i = thread_in_grid(block) % (nodes.end - nodes.begin);
    const int64_t axis = thread_in_grid(block) / (nodes.end - nodes.begin);
    if (axis >= child_low.dimensions) return;
    Real least = std::numeric_limits<Real>::infinity();
    Real most = -least;
    uint32_t index = kNoPoint;
    const int64_t first = children.begin + (i * kWarpSize);
    for (int64_t child = first; child < first + kWarpSize && child < children.end; ++child) {
      least = Min(least, child_low.at(child, axis));
      most = Max(most, child_high.at(child, axis));
      if (axis == 0) index = std::min(index, child_index[child]);
    }
    low[(axis * pitch) + nodes.begin + i] = least;
    high[(axis * pitch) + nodes.begin + i] = most;
    if (axis == 0) lowest_index[nodes.begin + i] = index;
  }
};

}  // namespace

void check_scenes(const Job& job, const SceneIndex& scenes, int64_t last_scene) {
  launch(job, CheckScenes{scenes, last_scene}, blocks_for(scenes.entries()));
}

TreePlan::TreePlan(Plan& plan, int64_t size, int64_t dimensions, DType real) {
  for (int64_t count = size; levels < 2 || count > kWarpSize; ++levels) {
    count = ceil_div(count, kWarpSize);
    first_node[levels + 1] = first_node[levels] + count;
  }
  const int64_t index_bytes = size_of(DType::kInt32);
  points = reserve_columns(plan, size, dimensions, real);
  indices = reserve(plan, size * index_bytes);
  groups = reserve(plan, size * index_bytes);
  boxes = reserve(plan, checked_product(first_node[levels], dimensions, size_of(real)), 2);
  lowest_index = reserve(plan, first_node[levels] * index_bytes);
}

template <class Real>
PointTree<Real> build_tree(const TreePlan& plan, const Job& job, const Columns<Real>& cloud,
                           const SceneIndex& scenes) {
  auto* const groups = job.at<uint32_t>(plan.groups);
  auto* const indices = job.at<uint32_t>(plan.indices);
  auto* const lowest_index = job.at<uint32_t>(plan.lowest_index);
  Real* const arranged = job.at<Real>(plan.points);
  Real* const low = job.at<Real>(plan.boxes, 0);
  Real* const high = job.at<Real>(plan.boxes, 1);
  const int64_t pitch = plan.first_node[plan.levels];
  PointTree<Real> tree{
      {arranged, cloud.size, cloud.dimensions}, indices,      {low, pitch, cloud.dimensions},
      {high, pitch, cloud.dimensions},          lowest_index, plan.levels};
  std::copy_n(plan.first_node, kMaxLevels, tree.first_node);
  if (cloud.size == 0) return tree;

  launch(job, GroupPoints<Real>{cloud, scenes, groups, indices}, blocks_for(cloud.size));
  sort_in_z_order(
      job,
      {cloud.data, sizeof(Real) == 8, cloud.size, plan.points_only ? 0 : cloud.dimensions, groups},
      indices);
  launch(job, ArrangePoints<Real>{cloud, groups, indices, arranged}, blocks_for(cloud.size));
  if (plan.points_only) return tree;
  BoundNodes<Real> bound{tree.points, tree.points, indices, {0, cloud.size}, {},
                         pitch,       low,         high,    lowest_index};
  for (int level = 0; level < plan.levels; ++level) {
    bound.nodes = {plan.first_node[level], plan.first_node[level + 1]};
    launch(job, bound, blocks_for(bound.nodes.size() * cloud.dimensions));
    bound.child_low = tree.low;
    bound.child_high = tree.high;
    bound.child_index = lowest_index;
    bound.children = bound.nodes;
  }
  return tree;
}

template PointTree<float> build_tree(const TreePlan&, const Job&, const Columns<float>&,
                                     const SceneIndex&);
template PointTree<double> build_tree(const TreePlan&, const Job&, const Columns<double>&,
                                      const SceneIndex&);

}  // namespace bevops::gpu

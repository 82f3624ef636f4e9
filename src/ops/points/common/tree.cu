// Builds a cloud's tree.
#include <limits>

#include "ops/points/common/tree.cuh"

namespace bevops::gpu {
namespace {

// A non-finite point becomes NaN, which no box takes in.
template <class Real>
struct ArrangePoints {
  Columns<Real> cloud;
  const uint32_t* order;
  uint32_t* indices;
  Real* arranged;

  __device__ void operator()(int64_t block) const {
    const int64_t place = thread_in_grid(block);
    if (place >= cloud.size) return;
    const uint32_t point = order[place];
    const bool finite = cloud.is_finite(point);
    for (int64_t axis = 0; axis < cloud.dimensions; ++axis) {
      arranged[(axis * cloud.size) + place] =
          finite ? cloud.at(point, axis) : std::numeric_limits<Real>::quiet_NaN();
    }
    indices[place] = finite ? point : kNoPoint;
  }
};

// A warp bounds one node, with a child in each lane. Min and Max pass over NaN.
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
    constexpr Real kInfinity = std::numeric_limits<Real>::infinity();
    const Team warp(block, kWarpShift);
    const int64_t node = nodes.begin + warp.item;
    if (node >= nodes.end) return;
    const int64_t child =
        std::min(children.begin + (warp.item * kWarpSize) + warp.lane, children.end - 1);
    const uint32_t index = ~max_in_warp(~child_index[child]);
    if (warp.lane == 0) lowest_index[node] = index;
    for (int64_t axis = 0; axis < child_low.dimensions; ++axis) {
      Real least = Min(child_low.at(child, axis), kInfinity);
      Real most = Max(child_high.at(child, axis), -kInfinity);
      BEVOPS_UNROLL
      for (int step = kWarpSize / 2; step > 0; step /= 2) {
        least = Min(least, __shfl_xor_sync(kWholeWarp, least, step, kWarpSize));
        most = Max(most, __shfl_xor_sync(kWholeWarp, most, step, kWarpSize));
      }
      if (warp.lane != 0) continue;
      low[(axis * pitch) + node] = least;
      high[(axis * pitch) + node] = most;
    }
  }
};

}  // namespace

TreePlan::TreePlan(Plan& plan, int64_t size, int64_t dimensions, DType real)
    : order(plan, size, real) {
  for (int64_t count = size; levels < 2 || count > kWarpSize; ++levels) {
    count = ceil_div(count, kWarpSize);
    first_node[levels + 1] = first_node[levels] + count;
  }

  points = reserve_columns(plan, size, dimensions, real);
  indices = reserve<uint32_t>(plan, size);
  boxes = reserve(plan, real, checked_product(first_node[levels], dimensions), 2);
  lowest_index = reserve<uint32_t>(plan, first_node[levels]);
}

template <class Real>
PointTree<Real> build_tree(const TreePlan& plan, const Job& job, const Columns<Real>& cloud,
                           const SceneIndex& scenes) {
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

  const uint32_t* const order =
      sort_in_z_order(plan.order, job, cloud, scenes, plan.points_only ? 0 : cloud.dimensions);
  launch(job, ArrangePoints<Real>{cloud, order, indices, arranged}, blocks_for(cloud.size));
  if (plan.points_only) return tree;
  BoundNodes<Real> bound{tree.points, tree.points, indices, {0, cloud.size}, {},
                         pitch,       low,         high,    lowest_index};
  for (int level = 0; level < plan.levels; ++level) {
    bound.nodes = {plan.first_node[level], plan.first_node[level + 1]};
    launch(job, bound, blocks_for(bound.nodes.size() * kWarpSize));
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

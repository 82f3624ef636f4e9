#include "ops/points/common/forest.h"

#include <cmath>

#include "core/runtime/interruption.h"
#include "core/runtime/lists.h"
#include "core/runtime/memory.h"
#include "core/views/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/points/common/forest.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "cpu/select-inl.h"
#include "ops/points/common/points-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {
namespace {

// Cuts through the middle give the best boxes, but may shed few points. Deeper down they go through
// the median, and at last they halve the list as it stands, which bounds the depth.
constexpr int kMedianDepth = 32;
constexpr int kHalvingDepth = kMaxTreeDepth - 32;

template <class Real>
bool all_finite(const Points<Real>& points) {
  const hn::ScalableTag<Real> d;
  auto finite = first_lanes(d, kLanes<decltype(d)>);
  for (int64_t axis = 0; axis < points.dimensions; ++axis) {
    for_each_vector(d, points.size, [&](int64_t i, int64_t count) HWY_ATTR {
      finite = hn::And(finite, hn::IsFinite(load_first(d, points.column(axis) + i, count)));
    });
  }
  return hn::AllTrue(d, finite);
}

// Moves them to the front, and returns their number.
template <class Real>
int64_t keep_finite(const Points<Real>& points) {
  if (all_finite(points)) return points.size;
  int64_t kept = 0;
  for (int64_t i = 0; i < points.size; ++i) {
    bool finite = true;
    for (int64_t axis = 0; axis < points.dimensions; ++axis) {
      finite &= std::isfinite(points.column(axis)[i]);
      points.column(axis)[kept] = points.column(axis)[i];
    }
    points.indices()[kept] = points.indices()[i];
    kept += finite ? 1 : 0;
  }
  return kept;
}

// Nodes come in pairs, and a tree over n places needs fewer than n pairs, so each subtree takes
// those that are numbered like its places. Threads then share no counter.
template <class Real>
class Builder {
 public:
  Builder(const ForestPlan& plan, const Job& job) : plan_(plan), job_(job), forest_(plan, job) {}

  void build(const ArrayView& cloud, const SceneIndex& scenes) const {
    job_.for_each_part(plan_.split, plan_.size, [&](int64_t /*part*/, Range range) {
      load_points(cloud, range, forest_.points);
    });

    List<uint32_t> pending;
    scenes.for_each_scene({0, plan_.size}, [&](int64_t /*scene*/, Range members) {
      pending.push_back(Forest<Real>::root(members));
      plant(pending.back(), members);
    });
    // A round divides each large node once, and finishes the others.
    const int64_t large = std::max(plan_.leaf_size, ceil_div(plan_.size, plan_.split.tasks));
    for (int depth = 0; !pending.empty(); ++depth) {
      const Split split = split_between(plan_.split.workers, std::ssize(pending));
      job_.for_each_task(split, [&](int64_t worker, int64_t task) {
        take_turn(pending[task], depth, large, worker);
      });
      List<uint32_t> next;
      for (const uint32_t id : pending) {
        const TreeNode& node = forest_.nodes[id];
        if (node.places().size() > large)
          next.insert(next.end(), {node.children, node.children + 1});
      }
      pending = std::move(next);
    }
  }

 private:
  void plant(uint32_t id, Range places) const {
    forest_.nodes[id] = {static_cast<int32_t>(places.begin), static_cast<int32_t>(places.end)};
  }

  void take_turn(uint32_t id, int depth, int64_t large, int64_t worker) const {
    const Spare<Real> spare{job_.at<Real>(plan_.first_spare, worker),
                            job_.at<Real>(plan_.second_spare, worker)};
    TreeNode& node = forest_.nodes[id];
    if (depth == 0)
      node.end = node.begin + static_cast<int32_t>(keep_finite(forest_.points.part(node.places())));
    if (node.places().size() > large) {
      const int64_t middle = divide(id, depth, spare);
      branch(node, middle, middle);
    } else if (node.end > node.begin) {
      int64_t next_pair = node.begin + 1;
      grow(id, depth, spare, next_pair);
    }
  }

  void grow(uint32_t id, int depth, Spare<Real> spare, int64_t& next_pair) const {
    TreeNode& node = forest_.nodes[id];
    const int64_t middle = divide(id, depth, spare);
    if (middle == node.end) return;
    branch(node, middle, next_pair++);
    grow(node.children, depth + 1, spare, next_pair);
    grow(node.children + 1, depth + 1, spare, next_pair);
  }

  void branch(TreeNode& node, int64_t middle, int64_t pair) const {
    node.children = static_cast<uint32_t>(2 * pair);
    plant(node.children, {node.begin, middle});
    plant(node.children + 1, {middle, node.end});
  }

  // Bounds a node, and returns where its second child begins, which is its end in a leaf.
  int64_t divide(uint32_t id, int depth, Spare<Real> spare) const {
    TreeNode& node = forest_.nodes[id];
    const Points<Real> points = forest_.points.part(node.places());
    const Bounds<Real> box = forest_.box(id);
    node.lowest_index = static_cast<int32_t>(points.index(0));
    checkpoint_before(points.size * points.dimensions);
    find_bounds(points, box);
    if (points.size <= plan_.leaf_size) return node.end;

    auto cut = depth < kHalvingDepth ? choose_cut(box, points.dimensions) : std::nullopt;
    if (!cut) return node.begin + (points.size / 2);
    if (depth >= kMedianDepth) {
      std::copy_n(points.column(cut->axis), points.size, spare.first);
      const Real median =
          nth_smallest(spare.first, points.size, (points.size / 2) + 1, spare.second);
      cut->at = std::max(median, std::nextafter(box.low[cut->axis], box.high[cut->axis]));
    }
    return node.begin + partition(points, *cut, spare).first.size;
  }

  const ForestPlan& plan_;
  const Job& job_;
  Forest<Real> forest_;
};

void build(const ForestPlan& plan, const Job& job, const ArrayView& cloud,
           const SceneIndex& scenes) {
  with_real_type(plan.real, [&]<class Real>() { Builder<Real>(plan, job).build(cloud, scenes); });
}

}  // namespace
}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bevops {
namespace {

HWY_EXPORT(build);

constexpr int64_t kTasksPerWorker = 4;
constexpr double kCyclesPerCoordinate = 4;

}  // namespace

ForestPlan::ForestPlan(Plan& plan, const ArraySpec& cloud, DType real, int64_t leaf_size,
                       const Platform& platform)
    : real(real),
      size(cloud.rank() == 2 ? cloud.shape[0] : cloud.shape[0] * cloud.shape[1]),
      dimensions(std::max<int64_t>(cloud.shape[cloud.rank() - 1], 1)),
      leaf_size(leaf_size) {
  const int64_t workers =
      useful_workers(approximate_product(size, dimensions, kCyclesPerCoordinate), platform);
  split = {workers > 1 ? workers * kTasksPerWorker : 1, workers};
  const int64_t pitch = column_pitch(size);
  points = reserve(plan, real, checked_product(pitch, dimensions + 1));
  // Sized for leaves of one point.
  plan.sparse_workspace = true;
  nodes = reserve<TreeNode>(plan, 2 * size);
  boxes = reserve(plan, real, checked_product(4 * size, dimensions));
  first_spare = reserve(plan, real, pitch, workers);
  second_spare = reserve(plan, real, pitch, workers);
}

void build_forest(const ForestPlan& plan, const Job& job, const ArrayView& cloud,
                  const SceneIndex& scenes) {
  for (const NumberRegion& dense : {plan.points, plan.first_spare, plan.second_spare})
    advise_huge_pages(job.bytes_at(dense), dense.bytes);
  HWY_DYNAMIC_DISPATCH(build)(plan, job, cloud, scenes);
}

}  // namespace bevops
#endif

// farthest_point_sample on CUDA. A block takes one scene, and its threads share the nodes of the
// tree's second level. A pick enters only the nodes whose box is nearer to it than their farthest
// point. Whatever a thread stores, only that thread reads, so a pick needs one barrier.
#include <bit>
#include <limits>

#include "core/views/dispatch.h"
#include "cuda/scene_check.h"
#include "ops/points/common/dimensions.h"
#include "ops/points/common/tree.cuh"
#include "ops/points/farthest_point_sample/problem.h"

namespace bevops::gpu {
namespace {

using namespace farthest;

// As it starts, it loses to every point.
template <class Real>
struct Farthest {
  __device__ void consider(Farthest other) {
    if (other.distance > distance || (other.distance == distance && other.index < index))
      *this = other;
  }

  // Distances order as their bits do, so the best is found a word at a time.
  __device__ Farthest of_warp() const {
    Real most = 0;
    if constexpr (sizeof(Real) == 4) {
      most = std::bit_cast<Real>(max_in_warp(std::bit_cast<uint32_t>(distance)));
    } else {
      const auto bits = std::bit_cast<uint64_t>(distance);
      const uint64_t high = max_in_warp(static_cast<uint32_t>(bits >> 32));
      const uint64_t low = max_in_warp(bits >> 32 == high ? static_cast<uint32_t>(bits) : 0);
      most = std::bit_cast<Real>((high << 32) | low);
    }
    return {most, ~max_in_warp(distance == most ? ~index : 0)};
  }

  Real distance = 0;
  uint32_t index = kNoPoint;
};

template <class Real, int kDimensions>
struct SampleScenes {
  Requests requests;
  Columns<Real> cloud;
  PointTree<Real> tree;
  Real* distances;  // from each place to its nearest pick
  // For the two lowest levels. Scenes may share a node, so its entry is at node + scene.
  Farthest<Real>* of_leaves;
  Farthest<Real>* of_groups;
  int64_t* picks;

  // A pass before the first pick sets every distance to infinity.
  struct Pass {
    int64_t scene;
    Range places;
    Centre<Real, kDimensions> pick;
    bool resets;
  };

  __device__ void operator()(int64_t scene) const {
    BEVOPS_DEVICE_ASSERT(requests.count_is_valid(scene) && requests.start_is_valid(scene),
                         "counts must be from 0 to count, and a start must be in its scene");
    const Range members = requests.scenes.points_in(scene);
    const Range places = tree.finite_places(members);
    const int64_t count = places.end > places.begin ? requests.count(scene) : 0;
    int64_t* const row = picks + (scene * requests.row_length());
    for (int64_t i = count + thread_in_block(); i < requests.row_length(); i += kBlockSize)
      row[i] = -1;

    int64_t pick = members.begin + requests.start(scene);
    for (int64_t i = 0; i < count; ++i) {
      const Farthest<Real> own = update_groups({scene, places, {cloud, pick}, i == 0});
      const uint32_t next = farthest_in_block(own, i).index;
      if (i > 0 || !cloud.is_finite(pick)) pick = next;
      if (thread_in_block() == 0) row[i] = pick - requests.origin(members);
    }
  }

  // Turns alternate between two buffers, so that none is written while it is still being read.
  static BEVOPS_LANEWISE Farthest<Real> farthest_in_block(Farthest<Real> own, int64_t turn) {
    Farthest<Real>* const of_warps = shared_memory<Farthest<Real>>() + (turn % 2 * kWarpsPerBlock);
    own = own.of_warp();
    if (thread_in_block() % kWarpSize == 0) of_warps[thread_in_block() / kWarpSize] = own;
    __syncthreads();
    BEVOPS_UNROLL
    for (int warp = 0; warp < kWarpsPerBlock; ++warp) own.consider(of_warps[warp]);
    return own;
  }

  // Each lane brings one node of a level. The warp calls update(node) for those that the pick may
  // change, and each lane returns its own node's farthest point.
  template <class Update>
  BEVOPS_LANEWISE Farthest<Real> update_nodes(const Pass& pass, int level, int64_t node,
                                              Farthest<Real>* entries, Update update) const {
    Farthest<Real> own;
    bool changes = holds(nodes_over(pass.places, level), node);
    if (changes && !pass.resets) {
      own = entries[node + pass.scene];
      changes = tree.nearest(pass.pick, tree.first_node[level] + node) < own.distance;
    }
    for_each_voter(changes, [&](int lane) {
      const Farthest<Real> found = update(lane).of_warp();
      if (lane == thread_in_block() % kWarpSize) own = found;
    });
    if (changes) entries[node + pass.scene] = own;
    return own;
  }

  // Neighbouring groups go to different warps, since a pick tends to change them together.
  BEVOPS_LANEWISE Farthest<Real> update_groups(const Pass& pass) const {
    const int lane = thread_in_block() % kWarpSize;
    const Range groups = nodes_over(pass.places, 1);
    Farthest<Real> best;
    for (int64_t first = groups.begin + (thread_in_block() / kWarpSize); first < groups.end;
         first += kBlockSize) {
      best.consider(
          update_nodes(pass, 1, first + (lane * kWarpsPerBlock), of_groups, [&](int group_lane) {
            const int64_t leaves = (first + (group_lane * kWarpsPerBlock)) * kWarpSize;
            return update_nodes(pass, 0, leaves + lane, of_leaves, [&](int leaf_lane) {
              return update_point(pass, ((leaves + leaf_lane) * kWarpSize) + lane);
            });
          }));
    }
    return best;
  }

  BEVOPS_LANEWISE Farthest<Real> update_point(const Pass& pass, int64_t place) const {
    if (!holds(pass.places, place)) return {};
    const Real distance = pass.resets
                              ? std::numeric_limits<Real>::infinity()
                              : Min(distances[place], pass.pick.distance_to(tree.points, place));
    distances[place] = distance;
    return {distance, tree.indices[place]};
  }
};

struct SamplePlan : Plan {
  DType real = DType::kFloat32;
  TreePlan tree;
  NumberRegion cloud, distances, of_leaves, of_groups;
};

void plan(SamplePlan& plan, const Call& call, const Platform& platform) {
  const ArraySpec points = with_merged_axes(plan, call, kPoints, 0, 1);
  const int64_t size = points.shape[0] * points.shape[1];
  const int64_t dimensions = std::max<int64_t>(points.shape[2], 1);
  const int64_t scenes = call.outputs()[0].shape[0];
  plan.real = real_type_for(points.dtype);
  plan.tree = {plan, size, dimensions, plan.real};

  const auto entries = [&](int level) {
    const int64_t nodes = plan.tree.first_node[level + 1] - plan.tree.first_node[level];
    return reserve_for<Farthest>(plan, plan.real, checked_sum(nodes, scenes));
  };
  plan.cloud = reserve_columns(plan, size, dimensions, plan.real);
  plan.distances = reserve(plan, plan.real, size);
  plan.of_leaves = entries(0);
  plan.of_groups = entries(1);
  plan.variant = "box_tree";
  plan.tile = {{"scenes", 1}};
  plan.tile_bytes = 2 * kWarpsPerBlock * 2 * size_of(plan.real);
  plan.split = split_blocks(scenes, platform);
}

void run(const SamplePlan& plan, Job& job) {
  const Requests requests(job.call, job.inputs);
  SceneCheck().run(job, {kCloud});
  with_real_type(plan.real, [&]<class Real>() {
    const Columns<Real> cloud =
        load_columns<Real>(job, job.input(kPoints), requests.scenes.points(), plan.cloud);
    const PointTree<Real> tree = build_tree(plan.tree, job, cloud, requests.scenes);
    with_dimensions(cloud.dimensions, [&]<int kDimensions>() {
      const SampleScenes<Real, kDimensions> kernel{requests,
                                                   cloud,
                                                   tree,
                                                   job.at<Real>(plan.distances),
                                                   job.at<Farthest<Real>>(plan.of_leaves),
                                                   job.at<Farthest<Real>>(plan.of_groups),
                                                   job.outputs[0].as<int64_t>()};
      launch(job, kernel, plan.split.tasks, plan.tile_bytes);
    });
  });
}

}  // namespace
}  // namespace bevops::gpu

bevops::Backend bevops::farthest::cuda() {
  return make_backend<gpu::SamplePlan, gpu::plan, gpu::run>();
}

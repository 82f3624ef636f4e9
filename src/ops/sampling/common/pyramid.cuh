// What the CUDA kernels that read a feature pyramid share. One small kernel checks the levels, and
// lists them so that a point finds its own with a single load.
#pragma once

#include "cuda/elements.cuh"
#include "cuda/image_finder.cuh"
#include "cuda/launch.cuh"
#include "ops/sampling/common/cuda_plan.h"
#include "ops/sampling/common/pyramid.h"

namespace bevops::gpu {

#include "ops/sampling/common/level_bounds.inc"

template <class Real>
struct alignas(kPackBytes) ListedLevel : LevelBounds<Real> {};

template <class Real>
struct ListLevels {
  Levels levels;
  int64_t keys;
  ListedLevel<Real>* table;

  __device__ void operator()(int64_t block) const {
    const int64_t index = thread_in_grid(block);
    if (index >= levels.size()) return;
    const Level level = levels[index];
    BEVOPS_DEVICE_ASSERT(level.fits(keys),
                         "spatial_shapes and level_start_index must give levels that fit");
    table[index] = {LevelBounds<Real>::of(level)};
  }
};

// Of all images, or of one.
template <class Arrays>
struct PointParameters {
  Arrays locations, weights;
};

BEVOPS_LANEWISE PointParameters<ConstMatrix> in_image(const PointParameters<ConstImageFinder>& all,
                                                      int64_t image) {
  return {all.locations[image], all.weights[image]};
}

struct PyramidPlan : SamplingPlan {
  NumberRegion levels;
};

inline void plan_pyramid(PyramidPlan& plan, const Call& call, const SamplingProblem& problem,
                         const Platform& platform) {
  plan_sampling(plan, problem, platform);
  plan.levels = reserve_for<ListedLevel>(
      plan, problem.real, call.input(pyramid::form(call).level_start_index).elements());
}

template <class Real>
const ListedLevel<Real>* list_levels(const PyramidPlan& plan, const Job& job) {
  const Levels levels = pyramid::levels_of(job);
  auto* const table = job.at<ListedLevel<Real>>(plan.levels);
  launch(job, ListLevels<Real>{levels, plan.problem.pixels, table}, blocks_for(levels.size()));
  return table;
}

}  // namespace bevops::gpu

#include "cuda/launch.cuh"
#include "ops/sampling/pyramid.h"

namespace bevops::gpu {
namespace {

struct CheckLevels {
  Levels levels;
  int64_t keys;

  __device__ void operator()(int64_t block) const {
    const int64_t level = thread_in_grid(block);
    BEVOPS_DEVICE_ASSERT(level >= levels.size() || levels[level].fits(keys),
                         "spatial_shapes and level_start_index must give levels that fit");
  }
};

}  // namespace
}  // namespace bevops::gpu

void bevops::pyramid::check_levels_on_device(const Job& job, Inputs inputs) {
  if (has_levels_on_host(job.call, inputs)) return;
  const Levels levels = levels_of(job, inputs);
  gpu::launch(job, gpu::CheckLevels{levels, job.input(inputs.value).shape[1]},
              gpu::blocks_for(levels.size()));
}

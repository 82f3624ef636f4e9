#include "cuda/scene_check.h"

#include <array>

#include "cuda/copy.h"
#include "cuda/launch.cuh"

namespace bevops::gpu {
namespace {

struct CheckScenes {
  SceneIndex scenes;
  int64_t last_scene;
  unsigned long long* flaw;  // or null

  __device__ void operator()(int64_t block) const {
    const int64_t i = thread_in_grid(block);
    if (i >= scenes.entries() || scenes.entry_is_valid(i, last_scene)) return;
    BEVOPS_DEVICE_ASSERT(
        flaw != nullptr,
        "offsets must rise from 0 to the number of points, and scene ids must be sorted");
    atomicMax(flaw, static_cast<unsigned long long>(scenes.entries() - i));
  }
};

int64_t read_entry(const Job& job, const ArrayView& entries, int64_t i) {
  const int64_t at = i * entries.strides[0];
  return entries.dtype == DType::kInt64 ? read_on_host(job, entries.as<int64_t>() + at)
                                        : read_on_host(job, entries.as<int32_t>() + at);
}

}  // namespace

SceneCheck::SceneCheck(Plan& plan) : flaws_(reserve<Flaws>(plan, 1)) {}

void SceneCheck::run(const Job& job, std::span<const CheckedCloud> clouds) const {
  const Call& call = job.call;
  const auto is_on_device = [&](const CheckedCloud& cloud) {
    return cloud.inputs.has_scenes(call) && !call.input(cloud.inputs.given(call)).device.is_cpu();
  };
  if (std::ranges::none_of(clouds, is_on_device)) return;
  const bool waits = call.has_data_dependent_output();
  if (waits) clear(job, job.at<Flaws>(flaws_), sizeof(Flaws));
  for (size_t i = 0; i < clouds.size(); ++i) {
    if (!is_on_device(clouds[i])) continue;
    const SceneIndex scenes = clouds[i].inputs.scenes(job.inputs);
    launch(job,
           CheckScenes{scenes, clouds[i].last_scene, waits ? job.at(flaws_)->data() + i : nullptr},
           blocks_for(scenes.entries()));
  }
  if (!waits) return;

  const Flaws flaws = read_on_host(job, job.at<Flaws>(flaws_));
  for (size_t i = 0; i < clouds.size(); ++i) {
    if (flaws.at(i) == 0) continue;
    const ArrayView& entries = job.input(clouds[i].inputs.given(call));
    clouds[i].inputs.fail_on_entry(call, clouds[i].last_scene,
                                   entries.shape[0] - static_cast<int64_t>(flaws.at(i)),
                                   [&](int64_t at) { return read_entry(job, entries, at); });
  }
}

}  // namespace bevops::gpu

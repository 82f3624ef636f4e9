// Checks offsets and ids that are on a CUDA device. Those on the host were checked there.
#pragma once

#include <span>

#include "core/job.h"
#include "ops/points/scenes.h"

namespace bevops::gpu {

struct CheckedCloud {
  CloudInputs inputs;
  int64_t last_scene = INT64_MAX;
};

// A call that synchronises anyway waits for the verdict, and throws. Any other fails a device-side
// assertion.
class SceneCheck {
 public:
  SceneCheck() = default;
  explicit SceneCheck(Plan& plan);

  // Of one cloud or two.
  void run(const Job& job, std::span<const CheckedCloud> clouds) const;
  void run(const Job& job, const CheckedCloud& cloud) const { run(job, {&cloud, 1}); }

 private:
  Region flaws_;
};

}  // namespace bevops::gpu

// Checks offsets and ids that are on a CUDA device. Those on the host were checked there.
#pragma once

#include <array>
#include <span>

#include "core/runtime/job.h"
#include "core/runtime/scenes.h"

namespace bevops::gpu {

// For each cloud: 0, or how many entries there are from its first bad one on.
using Flaws = std::array<unsigned long long, 2>;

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
  Region<Flaws> flaws_;
};

}  // namespace bevops::gpu

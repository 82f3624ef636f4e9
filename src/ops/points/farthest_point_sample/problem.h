// What the back ends of farthest_point_sample share.
#pragma once

#include "bevops/farthest_point_sample.h"
#include "core/runtime/operator.h"
#include "core/runtime/scenes.h"

namespace bevops::farthest {

enum InputIndex : uint8_t { kPoints, kPtr, kCounts, kStarts };

inline constexpr CloudInputs kCloud{kPoints, kPtr};

// What is asked of each scene.
class Requests {
 public:
  Requests(const Call& call, const Call::Inputs& inputs)
      : scenes(kCloud.scenes(inputs)),
        options_(call.options<FarthestPointOptions>()),
        has_offsets_(inputs[kPtr]) {
    if (inputs[kCounts]) counts_ = IndexVector(*inputs[kCounts]);
    if (inputs[kStarts]) starts_ = IndexVector(*inputs[kStarts]);
  }

  BEVOPS_HOST_DEVICE int64_t row_length() const { return options_.count; }
  BEVOPS_HOST_DEVICE int64_t count(int64_t scene) const {
    return counts_.size > 0 ? counts_[scene] : options_.count;
  }
  BEVOPS_HOST_DEVICE int64_t start(int64_t scene) const {
    return starts_.size > 0 ? starts_[scene] : options_.start;
  }
  // The point, counted through all scenes, that a result of 0 means.
  BEVOPS_HOST_DEVICE int64_t origin(Range members) const {
    return has_offsets_ ? 0 : members.begin;
  }

  BEVOPS_HOST_DEVICE bool count_is_valid(int64_t scene) const {
    return count(scene) >= 0 && count(scene) <= options_.count;
  }
  // An empty scene has no use for its start.
  BEVOPS_HOST_DEVICE bool start_is_valid(int64_t scene) const {
    const Range members = scenes.points_in(scene);
    return members.end == members.begin ||
           (start(scene) >= 0 && start(scene) < members.end - members.begin);
  }

  SceneIndex scenes;

 private:
  FarthestPointOptions options_;
  IndexVector counts_;
  IndexVector starts_;
  bool has_offsets_;
};

Backend cpu();
Backend cuda();

}  // namespace bevops::farthest

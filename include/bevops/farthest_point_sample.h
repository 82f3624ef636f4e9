// farthest_point_sample: each pick is the point farthest from the picks before it.
//
//   points [N,D]               ->  int64 [count]
//   points [B,N,D]             ->  int64 [B,count], indexing N
//   points [N,D] with ptr [S+1]  ->  int64 [S,count], indexing N
//
// - It is exact, with the distance of radius, and ties go to the lower index. So once every
//   distinct point is picked, the scene's first point repeats.
// - A non-finite point is never picked. If it is the start, the first finite point takes its place.
// - A scene with no finite point gives -1.
#pragma once

#include <cstdint>
#include <optional>

#include "bevops/call.h"

namespace bevops {

struct FarthestPointOptions {
  int64_t count = 1;
  int64_t start = 0;  // the first pick, counted from the scene's first point
};

struct SampledScenes {
  std::optional<ArrayView> ptr;     // rising from 0 to N
  std::optional<ArrayView> counts;  // for each scene, at most `count`; the rest of its row is -1
  std::optional<ArrayView> starts;  // for each scene, in place of `start`
};

// The call sees [N,D] as [1,N,D], so its output always has two axes.
Call farthest_point_sample_call(const ArrayView& points, const FarthestPointOptions& options,
                                const SampledScenes& scenes = {});

inline Array farthest_point_sample(const ArrayView& points, const FarthestPointOptions& options,
                                   const SampledScenes& scenes = {}, const Context& context = {}) {
  Array picks = farthest_point_sample_call(points, options, scenes).run(context)[0];
  if (points.rank() == 2 && !scenes.ptr)
    picks.spec = {picks.spec.dtype, {options.count}, {}, picks.spec.device};
  return picks;
}

}  // namespace bevops

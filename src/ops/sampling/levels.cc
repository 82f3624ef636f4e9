#include "ops/sampling/levels.h"

#include "core/fail.h"

namespace bevops {

void check_levels(const Call& call, const ArrayView& spatial_shapes,
                  const ArrayView& level_start_index, int64_t keys) {
  if (!spatial_shapes.device.is_cpu() || !level_start_index.device.is_cpu()) return;
  const Levels levels(spatial_shapes, level_start_index);
  for (int64_t index = 0; index < levels.size(); ++index) {
    const Level level = levels[index];
    if (level.fits(keys)) continue;
    fail(call.schema().name,
         "spatial_shapes and level_start_index must give levels of at least 1 x 1 within the ",
         keys, " keys of value, got level ", index, " of ", level.height, " x ", level.width,
         " from key ", level.start);
  }
}

}  // namespace bevops

#pragma once

#include "core/job.h"

namespace bevops::gpu {

struct ZOrderedCloud {
  const void* columns;  // one array for each axis
  bool is_double;
  int64_t size;
  int64_t dimensions;
  const uint32_t* groups;  // these come first, and the points of an odd one are not compared
};

// Sorts indices by the Z-order of their points, with ties to the lower index.
void sort_in_z_order(const Job& job, const ZOrderedCloud& cloud, uint32_t* indices);

}  // namespace bevops::gpu

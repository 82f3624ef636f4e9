// Groups items by a whole-number key on the device, so that each key's sum can have one owner.
#pragma once

#include "core/views/index_vector.h"
#include "cuda/sort.h"

namespace bevops::gpu {

// Key k has the places from starts[k] up to starts[k + 1]. Within a key, items keep their order.
struct Groups {
  BEVOPS_HOST_DEVICE uint32_t item_at(int64_t place) const {
    return order != nullptr ? order[place] : static_cast<uint32_t>(place);
  }

  const uint32_t* starts = nullptr;
  const uint32_t* order = nullptr;  // null if the items came in order
  IndexVector keys;                 // at each place
  int64_t count = 0;
};

struct GroupsPlan {
  GroupsPlan() = default;
  // For fewer than 2^32 items. If not `sorts`, they must come in order.
  GroupsPlan(Plan& plan, int64_t items, int64_t keys, bool sorts = true);

  bool sorts = true;
  SortPlan sort;
  Region<uint32_t> starts;
};

// Keys are below `limit`. An item whose key is -1 is in no group.
Groups group_by(const GroupsPlan& plan, const Job& job, const IndexVector& keys, int64_t limit);

}  // namespace bevops::gpu

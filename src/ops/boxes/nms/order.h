// The two orders that suppression on the CPU takes boxes in: by score, and by place.
#pragma once

#include <cstdint>

#include "ops/boxes/nms/entries.h"
#include "ops/boxes/nms/problem.h"

namespace bevops::nms {

// Best first, ties to the lower index. `numbers` has room for one for each box. Returns the index
// of the first NaN, with nothing sorted, or else -1.
int64_t order_by_score(const ArrayView& scores, Entries entries, double* numbers);

struct Site {
  double x;
  double y;
};

// A box's place in the order, and the places of the boxes with its label.
struct Seat {
  uint32_t place;
  uint32_t first;
  uint32_t last;
};

// Puts boxes of one label together. Among them, boxes of like size that lie close together get
// places close together. Returns the index of the first box that is not finite, or else -1.
int64_t order_by_place(const Call& call, Entries entries, Site* sites, Seat* seats);

}  // namespace bevops::nms

#pragma once

#include <array>

#include "ops/boxes/common/tile.h"
#include "ops/boxes/nms/order.h"

namespace bevops::nms {

inline constexpr int64_t kFanOut = kMaxLanes;
inline constexpr int kMostLevels = 8;
inline constexpr int kOutlineFields = 5;
inline constexpr int64_t kLeafBytes = kFanOut * rotated::BoxTile::bytes_per_box(false);
inline constexpr int64_t kLeavesPerTask = 16;

// Scores take boxes in no order that a cache could foresee, so this many search the tree together,
// and wait for memory at the same time.
inline constexpr int kSearchesTogether = 16;

// A node that one of those searches has reached.
struct Visit {
  uint32_t node;
  uint16_t search;
  uint16_t near;  // of a leaf: a bit for each box that the search may suppress
};

// Its split is that of preparing the leaves.
struct NmsPlan : Plan {
  Split sorts;
  int levels = 0;
  std::array<int64_t, kMostLevels + 1> level_starts{};  // each level's first node
  Region<Entry> by_score, by_place;                     // two of each
  Region<Visit> visits;                                 // two
  Region<double> scores;
  Region<Site> sites;
  Region<Seat> seats;
  Region<std::byte> leaves;  // a BoxTile each
  NumberRegion nodes;
  Region<uint16_t> living;
};

void plan_on_cpu(NmsPlan& plan, const Call& call, const Platform& platform);

}  // namespace bevops::nms

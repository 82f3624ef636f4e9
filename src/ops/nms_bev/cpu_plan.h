#pragma once

#include <array>

#include "core/dispatch.h"
#include "ops/boxes/tile.h"
#include "ops/nms_bev/order.h"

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
  Region by_score, by_place, visits;                    // two of each
  Region scores, sites, seats, leaves, nodes, living;
};

inline void plan_on_cpu(NmsPlan& plan, const Call& call, const Platform& platform) {
  constexpr double kCyclesPerSortedBox = 20;
  const int64_t count = call.input(kBoxes).shape[0];
  int64_t width = count;
  do {
    width = ceil_div(width, kFanOut);
    plan.level_starts[plan.levels + 1] = plan.level_starts[plan.levels] + width;
    ++plan.levels;
  } while (width > 1);
  const int64_t leaves = plan.level_starts[1];
  const int64_t nodes = plan.level_starts[plan.levels];
  const int64_t node_bytes =
      kOutlineFields * kFanOut * size_of(real_type_for(call.input(kBoxes).dtype));

  plan.variant = "tree";
  plan.tile = {{"boxes", kFanOut}};
  plan.tile_bytes = kLeafBytes + node_bytes;
  plan.sorts = split_tasks(2, approximate_product(count, kCyclesPerSortedBox), platform);
  plan.split =
      split_tasks(ceil_div(leaves, kLeavesPerTask),
                  approximate_product(count, 2 * rotated::kCyclesPerPreparedBox), platform);
  plan.by_score = reserve(plan, count * int64_t{sizeof(Entry)}, 2);
  plan.by_place = reserve(plan, count * int64_t{sizeof(Entry)}, 2);
  plan.scores = reserve(plan, count * int64_t{sizeof(double)});
  plan.sites = reserve(plan, count * int64_t{sizeof(Site)});
  plan.seats = reserve(plan, count * int64_t{sizeof(Seat)});
  plan.leaves = reserve(plan, kLeafBytes, leaves);
  plan.nodes = reserve(plan, nodes * node_bytes);
  plan.living = reserve(plan, nodes * int64_t{sizeof(uint16_t)});
  plan.visits = reserve(plan, ((kSearchesTogether * leaves) + 1) * int64_t{sizeof(Visit)}, 2);
}

}  // namespace bevops::nms

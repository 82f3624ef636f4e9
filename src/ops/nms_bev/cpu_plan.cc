#include "ops/nms_bev/cpu_plan.h"

#include "core/dispatch.h"

namespace bevops::nms {
namespace {

constexpr double kCyclesPerSortedBox = 20;

}  // namespace

void plan_on_cpu(NmsPlan& plan, const Call& call, const Platform& platform) {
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

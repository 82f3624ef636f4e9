#include "ops/boxes/nms/cpu_plan.h"

#include "core/views/dispatch.h"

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
  const DType real = real_type_for(call.input(kBoxes).dtype);
  const int64_t node_bytes = kOutlineFields * kFanOut * size_of(real);

  plan.variant = "tree";
  plan.tile = {{"boxes", kFanOut}};
  plan.tile_bytes = kLeafBytes + node_bytes;
  plan.sorts = split_tasks(2, approximate_product(count, kCyclesPerSortedBox), platform);
  plan.split =
      split_tasks(ceil_div(leaves, kLeavesPerTask),
                  approximate_product(count, 2 * rotated::kCyclesPerPreparedBox), platform);
  plan.by_score = reserve<Entry>(plan, count, 2);
  plan.by_place = reserve<Entry>(plan, count, 2);
  plan.scores = reserve<double>(plan, count);
  plan.sites = reserve<Site>(plan, count);
  plan.seats = reserve<Seat>(plan, count);
  plan.leaves = reserve<std::byte>(plan, kLeafBytes, leaves);
  plan.nodes = reserve(plan, real, nodes * kOutlineFields * kFanOut);
  plan.living = reserve<uint16_t>(plan, nodes);
  plan.visits = reserve<Visit>(plan, (kSearchesTogether * leaves) + 1, 2);
}

}  // namespace bevops::nms

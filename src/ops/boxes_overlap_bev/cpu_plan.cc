#include "ops/boxes_overlap_bev/cpu_plan.h"

#include <algorithm>
#include <array>

namespace bevops::box_overlap {
namespace {

constexpr int64_t kBoxBytes = (kDoubleFields * 8) + (kFloatFields * 4);
constexpr int64_t kTileShareOfFastMemory = 4;
// Boxes that are used only a few times should not leave L1 in between.
constexpr int64_t kShortTile = 128;
constexpr int64_t kPairsPerTask = 1 << 15;
// Between a pair that the bounding circles settle and one that overlaps.
constexpr double kCyclesPerPair = 1.5;
constexpr double kCyclesPerBox = 15;

constexpr std::array<std::string_view, 3> kVariants = {"lanes_across_b", "lanes_across_a",
                                                       "aligned"};

}  // namespace

void plan_on_cpu(OverlapPlan& plan, const Call& call, const Platform& platform) {
  const int64_t count_a = call.input(0).shape[0];
  const int64_t count_b = call.input(1).shape[0];
  const int64_t result_bytes = size_of(call.outputs()[0].dtype);
  const int64_t lanes = platform.vector_bytes / result_bytes;
  const int64_t longest = platform.fast_memory_bytes / kTileShareOfFastMemory / kBoxBytes;
  const auto fit = [longest](int64_t count, int64_t wanted) {
    return std::clamp<int64_t>(std::min(count, wanted), 1, longest);
  };

  plan.tile_a = plan.tile_b = fit(count_a, kShortTile);
  int64_t tiles_of_b = 1;
  double pairs = approximate_product(count_a);
  if (call.options<BoxOverlapOptions>().aligned) {
    plan.pairing = Pairing::kAligned;
  } else {
    // A few boxes in b would leave most lanes idle.
    const bool narrow = 2 * count_b <= lanes && count_a > count_b;
    plan.pairing = narrow ? Pairing::kLanesAcrossA : Pairing::kLanesAcrossB;
    plan.tile_b = fit(count_b, count_a < kMaxLanes ? 2 * kShortTile : longest / lanes * lanes);
    plan.tile_a = fit(count_a, std::clamp(kPairsPerTask / plan.tile_b, kMaxLanes, kShortTile));
    tiles_of_b = ceil_div(count_b, plan.tile_b);
    pairs *= approximate_product(count_b);
  }

  plan.variant = kVariants.at(static_cast<size_t>(plan.pairing));
  plan.tile = {{"boxes_a", plan.tile_a}, {"boxes_b", plan.tile_b}};
  plan.tile_bytes = (plan.tile_a + plan.tile_b) * kBoxBytes;
  plan.split = split_tasks(
      ceil_div(count_a, plan.tile_a) * tiles_of_b,
      (pairs * kCyclesPerPair) + approximate_product(count_a + count_b, kCyclesPerBox), platform);
  plan.boxes_a = reserve(plan, column_pitch(plan.tile_a) * kBoxBytes, plan.split.workers);
  plan.boxes_b = reserve(plan, column_pitch(plan.tile_b) * kBoxBytes, plan.split.workers);
  plan.column = reserve(plan, plan.tile_a * result_bytes, plan.split.workers);
}

}  // namespace bevops::box_overlap

#include <algorithm>

#include "cpu/lanes.h"
#include "cpu/segments.h"

namespace bevops {
namespace {

constexpr int64_t kMaxBlockChannels = 128;
// A tile of rows and one of totals stay in a level 1 cache of 32 KiB, beside the rows on their way.
constexpr int64_t kTileBytes = 8 << 10;
constexpr double kCyclesPerRow = 8;

}  // namespace

SegmentPlan::SegmentPlan(Plan& plan, Extent source, DType real, Reduction reduction,
                         const Platform& platform)
    : real(real), reduction(reduction), channels(source.columns) {
  const int64_t blocks = std::max<int64_t>(ceil_div(channels, kMaxBlockChannels), 1);
  const int64_t block = std::max<int64_t>(ceil_div(channels, blocks), 1);
  block_channels = round_up(block, block <= kMaxLanes - 4 ? 4 : kMaxLanes);
  const int64_t tile_numbers = kTileBytes / size_of(real);
  tile_rows = tile_numbers / block_channels;
  split = split_tasks(
      ceil_div(source.rows, tile_rows),
      approximate_product(source.rows, kCyclesPerRow + (approximate_product(channels) / 2)),
      platform);
  rows = reserve(plan, real, tile_numbers, split.workers);
  totals = reserve(plan, real, tile_numbers, split.workers);
}

void SegmentPlan::add_gradient(Plan& plan, int64_t segments) {
  picks = reserve<int64_t>(plan, tile_rows, split.workers);
  if (reduction == Reduction::kMax)
    winners = reserve(plan, real, segments * block_channels, ceil_div(channels, block_channels));
}

}  // namespace bevops

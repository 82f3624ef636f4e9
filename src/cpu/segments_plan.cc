#include <algorithm>

#include "cpu/segments.h"

namespace bevops {
namespace {

constexpr int64_t kMaxBlockChannels = 1024;
// A span is worth a task, and few enough are left for their segment's owner to join.
constexpr int64_t kNumbersPerSpan = 1 << 17;
constexpr int64_t kLongestSpan = 1 << 13;
constexpr double kCyclesPerRow = 4;

}  // namespace

int64_t SegmentPlan::workers_for(Extent source, int64_t segments, const Platform& platform) {
  const double rows = approximate_product(source.rows) + approximate_product(segments);
  return useful_workers(rows * (kCyclesPerRow + approximate_product(source.columns, 0.25)),
                        platform);
}

SegmentPlan::SegmentPlan(Plan& plan, Extent source, DType total, int64_t workers)
    : total(total), channels(source.columns), workers(workers) {
  const int64_t blocks = std::max<int64_t>(ceil_div(channels, kMaxBlockChannels), 1);
  block_channels = std::max<int64_t>(ceil_div(channels, blocks), 1);
  span = std::clamp(round_up(kNumbersPerSpan / std::max<int64_t>(channels, 1), kBatchRows),
                    kBatchRows, kLongestSpan);
  for (NumberRegion* region : {&rows, &totals, &winners})
    *region = reserve(plan, total, kBatchRows * block_channels, workers);
  carried = reserve<int64_t>(plan, 2 * block_channels, workers);
  spans = reserve<int64_t>(plan, checked_product(source.rows / span, channels, 2));
}

}  // namespace bevops

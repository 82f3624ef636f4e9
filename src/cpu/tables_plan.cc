#include <algorithm>
#include <bit>

#include "cpu/tables.h"

namespace bevops {

TablePlan::TablePlan(Plan& plan, Extent source, int64_t groups, DType total, bool finds_winners,
                     const Platform& platform)
    : total(total), channels(source.columns), groups(groups) {
  // A part has rows enough to be worth a task, and to pay for clearing and joining its table.
  constexpr int64_t kLeastRows = 1 << 14;
  constexpr int64_t kRowsPerGroup = 8;
  constexpr int64_t kMostParts = 32;
  constexpr double kCyclesPerRow = 4;
  const int64_t affordable = std::min(source.rows / kLeastRows,
                                      source.rows / kRowsPerGroup / std::max<int64_t>(groups, 1));
  const auto copies = static_cast<int64_t>(
      std::bit_floor(static_cast<uint64_t>(std::clamp<int64_t>(affordable, 1, kMostParts))));
  parts = split_tasks(copies, approximate_product(source.rows, kCyclesPerRow), platform);
  workers = std::max(parts.workers,
                     useful_workers(approximate_product(copies, groups, channels, 0.5), platform));
  totals = reserve(plan, total, checked_product(groups, channels), copies);
  sizes = reserve(plan, total, groups, copies);
  if (finds_winners) winners = reserve(plan, total, groups * channels, copies);
  rows = reserve(plan, total, kTileRows * channels, workers);
  keys = reserve<int64_t>(plan, 2 * kTileRows, workers);
}

}  // namespace bevops

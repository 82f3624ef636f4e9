#include "cpu/group_by.h"

namespace bevops {
namespace {

constexpr double kCyclesPerItem = 3;

}  // namespace

GroupsPlan::GroupsPlan(Plan& plan, int64_t items, Range keys, DType counter,
                       const Platform& platform)
    : keys(keys), starts(reserve<int64_t>(plan, checked_sum(keys.end, 1 - keys.begin))) {
  // Each part counts every key, so parts are held to what the items pay for.
  const int64_t count =
      std::clamp<int64_t>(items / (1 + (keys.size() / 4)), 1,
                          useful_workers(approximate_product(items, kCyclesPerItem), platform));
  parts = {count, count};
  counters = reserve(plan, counter, keys.size(), count);
}

bool keys_fall(const IndexVector& keys, Range range) {
  return with_plain_indices(keys, [range](auto plain) {
    // In blocks with no branch, which the compiler puts in vectors.
    constexpr int64_t kBlock = 256;
    int falls = 0;
    for (int64_t first = std::max<int64_t>(range.begin, 1); first < range.end && falls == 0;
         first += kBlock) {
      const int64_t end = std::min(first + kBlock, range.end);
      for (int64_t i = first; i < end; ++i) falls |= plain[i] < plain[i - 1] ? 1 : 0;
    }
    return falls != 0;
  });
}

void find_starts(const IndexVector& keys, Range range, int64_t lowest, int64_t* starts) {
  with_plain_indices(keys, [=](auto plain) {
    int64_t low = range.begin > 0 ? plain[range.begin - 1] + int64_t{1} : lowest;
    const int64_t high = plain[range.end - 1];
    if (range.size() < high - low) {
      // Most keys have no item, so the gaps are long.
      for (int64_t i = range.begin; i < range.end; low = plain[i++] + int64_t{1})
        std::fill(starts + low, starts + plain[i] + 1, i);
      return;
    }
    // With no branch on where a group ends: later stores win, and gaps are then filled.
    std::fill(starts + low, starts + high + 1, range.end);
    for (int64_t i = range.end - 1; i >= range.begin && plain[i] >= low; --i) starts[plain[i]] = i;
    int64_t next = range.end;
    for (int64_t key = high; key >= low; --key) starts[key] = next = std::min(starts[key], next);
  });
}

}  // namespace bevops

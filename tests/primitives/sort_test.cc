#include "cpu/sort.h"

#include "support/bare_job.h"

namespace bevops::testing {
namespace {

TEST(RadixSort, EqualsAStableSortByTheChosenBitsOnAnyNumberOfThreads) {
  Random random(0);
  for (int turn = 0; turn < 200; ++turn) {
    std::vector<uint64_t> items(random.pick({0, 1, 2, 63, 700, 5000}));
    for (uint64_t& item : items) item = random.integer(INT64_MIN, INT64_MAX);
    const int64_t low = random.integer(0, 63);
    const Range bits{low, random.integer(low, 64)};
    std::vector<uint64_t> expected = items;
    std::ranges::stable_sort(expected, {}, [bits](uint64_t item) {
      return bits.size() == 0 ? 0 : item >> bits.begin << (64 - bits.size());
    });

    std::vector<uint64_t> spare(items.size());
    Plan plan;
    const SortPlan sorting(plan, random.integer(1, 5));
    const uint64_t* const sorted = random.flip()
                                       ? radix_sort(items, spare.data(), bits)
                                       : sorting.sort(BareJob(plan), items, spare.data(), bits);
    ASSERT_EQ(std::vector(sorted, sorted + items.size()), expected) << "turn " << turn;
  }
}

}  // namespace
}  // namespace bevops::testing

#include "cpu/group_by.h"

#include <numeric>

#include "support/bare_job.h"

namespace bevops::testing {
namespace {

TEST(GroupBy, ListsEachKeysItemsInOrderWhetherTheyComeSortedOrNot) {
  Random random(0);
  int64_t most_parts = 0;
  for (int turn = 0; turn < 100; ++turn) {
    const Range allowed{random.pick({-1, 0}), random.pick({1, 9, 4000})};
    std::vector<int32_t> keys(random.pick({0, 1, 40, 30'000}));
    for (int32_t& key : keys)
      key = static_cast<int32_t>(random.integer(allowed.begin, allowed.end - 1));
    if (random.flip()) std::ranges::sort(keys);
    std::vector<int64_t> expected(keys.size());
    std::iota(expected.begin(), expected.end(), 0);
    std::ranges::stable_sort(expected, {}, [&](int64_t item) { return keys[item]; });

    Plan plan;
    const GroupsPlan grouping(plan, std::ssize(keys), allowed, DType::kInt32, {7, 1 << 20, 32});
    most_parts = std::max(most_parts, grouping.parts.tasks);
    const BareJob job(plan);
    std::vector<int64_t> order(keys.size(), -1);
    const Groups groups = group_by<int32_t>(
        grouping, job, IndexVector(ArrayView(keys.data(), {std::ssize(keys)})),
        [&](int64_t item) -> int64_t { return keys[item]; },
        [&](Range range, auto place_of) {
          for (int64_t item = range.begin; item < range.end; ++item) order[place_of(item)] = item;
        });

    ASSERT_EQ(order, expected) << "turn " << turn;
    EXPECT_EQ(groups.came_sorted, std::ranges::is_sorted(keys));
    std::ranges::sort(keys);
    for (int64_t key = allowed.begin; key <= allowed.end; ++key)
      ASSERT_EQ(groups.starts[key], std::ranges::lower_bound(keys, key) - keys.begin());
  }
  EXPECT_GT(most_parts, 1);
}

}  // namespace
}  // namespace bevops::testing

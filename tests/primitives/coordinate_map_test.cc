#include "cpu/coordinate_map.h"

#include <map>

#include "support/bare_job.h"

namespace bevops::testing {
namespace {

using namespace coordinate_map;

TEST(CoordinateMap, NumbersKeysInTheOrderThatTheyAreFirstSeen) {
  Random random(0);
  for (int turn = 0; turn < 60; ++turn) {
    std::vector<coordinate_map::Run> runs(random.integer(1, 9));
    int64_t places = 0;
    for (auto& run : runs) {
      run.places = {places, places + random.integer(1, 500)};
      run.entries_end = random.integer(places, run.places.end);
      places = run.places.end;
    }
    Plan plan;
    const MapPlan map(plan, places, 1);
    const BareJob job(plan);
    const Entries entries = map.entries(job);
    // Keys that differ only in their high bits are the hard case for a hash.
    const int shift = random.pick({0, 21, 50});
    const int64_t largest = random.pick({0, 50, 5000});
    std::generate_n(entries.keys, places, [&] { return random.integer(0, largest) << shift; });

    const int64_t count = number_keys(runs, entries, job->at(map.table));

    std::map<uint64_t, Tally> seen;
    for (const auto& run : runs) {
      for (int64_t entry = run.places.begin; entry < run.entries_end; ++entry) {
        const Tally fresh{static_cast<uint32_t>(seen.size()), 0};
        Tally& tally = seen.try_emplace(entries.keys[entry], fresh).first->second;
        ASSERT_EQ(entries.tallies[entries.firsts[entry]].number, tally.number);
        ASSERT_EQ(entries.ranks[entry], tally.size++);
      }
    }
    EXPECT_EQ(count, std::ssize(seen));
  }
}

}  // namespace
}  // namespace bevops::testing

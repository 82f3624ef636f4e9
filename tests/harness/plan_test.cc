#include "support/backend_test.h"
#include "support/sample_calls.h"

namespace bevops::testing {
namespace {

std::vector<Call> calls_of_size(const CallSize& size) {
  std::vector<Call> calls;
  for (const auto make : SampleCalls::all()) {
    std::ranges::copy(make(size), std::back_inserter(calls));
  }
  return calls;
}

// No worker is woken for nothing, and a call with results has work to do.
void expect_useful_split(const Call& call, const Split& split) {
  EXPECT_GE(split.workers, 1);
  EXPECT_LE(split.workers, std::max<int64_t>(split.tasks, 1));
  const auto has_elements = [](const ArraySpec& spec) {
    return std::ranges::all_of(spec.shape, [](int64_t size) { return size > 0; });
  };
  if (std::ranges::all_of(call.outputs(), has_elements)) {
    EXPECT_GT(split.tasks, 0);
  }
}

TEST_P(Backends, PlansUseTheCoresThatTheyCanAndFitTheirMemory) {
  for (const Platform& platform : kOddPlatforms) {
    for (const int64_t n : {int64_t{0}, int64_t{1}, int64_t{1001}, (int64_t{1} << 40) + 3}) {
      for (const int64_t channels : {1, 20, 130}) {
        const std::vector<Call> calls = calls_of_size({n, channels, device()});
        EXPECT_EQ(calls.size(), operators().size());
        for (const Call& call : calls) {
          SCOPED_TRACE(::testing::Message() << call.schema().name << ", " << n << " x " << channels
                                            << " on " << platform.cores);
          const auto plan = call.plan(platform);
          expect_useful_split(call, plan->split);
          EXPECT_FALSE(plan->variant.empty());
          EXPECT_LE(plan->tile_bytes, platform.fast_memory_bytes);
          EXPECT_LE(plan->split.workers, platform.cores);
          if (n > 1001) {
            EXPECT_EQ(plan->split.workers, platform.cores);
          }
        }
      }
    }
  }
}

TEST(Split, GivesTheSpareTasksToTheFirstWorkers) {
  std::array<int64_t, 4> ends{};
  for (int64_t worker = 0; worker < 4; ++worker) ends.at(worker) = Split{10, 4}.range(worker).end;
  EXPECT_THAT(ends, ::testing::ElementsAre(3, 6, 8, 10));
  EXPECT_EQ((Split{10, 4}.range(2).begin), 6);
}

}  // namespace
}  // namespace bevops::testing

#include "backend_test.h"
#include "sample_calls.h"

namespace bevops::testing {
namespace {

std::vector<Call> calls_of_size(const CallSize& size) {
  std::vector<Call> calls;
  for (const auto family : {box_calls, feature_calls, point_calls}) {
    std::ranges::copy(family(size), std::back_inserter(calls));
  }
  return calls;
}

void expect_balanced_cover(const Split& split) {
  int64_t next = 0;
  for (int64_t worker = 0; worker < split.workers; ++worker) {
    const Range range = split.range(worker);
    EXPECT_EQ(range.begin, next);
    EXPECT_THAT(split.range(0).size() - range.size(), ::testing::AnyOf(0, 1));
    next = range.end;
  }
  EXPECT_EQ(next, split.tasks);
}

TEST_P(Backends, PlansCoverEachTaskOnceAndFitTheirMemory) {
  for (const Platform& platform : kOddPlatforms) {
    for (const int64_t n : {int64_t{0}, int64_t{1}, int64_t{1001}, (int64_t{1} << 40) + 3}) {
      for (const int64_t channels : {1, 20, 130}) {
        const std::vector<Call> calls = calls_of_size({n, channels, device()});
        EXPECT_EQ(calls.size(), operators().size());
        for (const Call& call : calls) {
          SCOPED_TRACE(::testing::Message() << call.schema().name << ", " << n << " x " << channels
                                            << " on " << platform.cores);
          const auto plan = call.plan(platform);
          expect_balanced_cover(plan->split);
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

}  // namespace
}  // namespace bevops::testing

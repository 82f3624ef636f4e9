#include "backend_test.h"

namespace bevops::testing {
namespace {

// One call of every operator, with `n` samples, queries or boxes and no data.
std::vector<Call> calls_of_size(int64_t n, int64_t channels, Device device) {
  const auto floats = [device](const Dims& shape) {
    return ArrayView(ArraySpec(DType::kFloat32, shape, {}, device));
  };
  const auto integers = [](const Dims& shape) {
    return ArrayView(ArraySpec(DType::kInt64, shape));
  };
  const ArrayView image = floats({3, channels, 200, 300});
  const ArrayView grid = floats({3, n, 5, 2});
  const AttentionInputs attention{floats({2, 900, 4, channels}), integers({2, 2}), integers({2}),
                                  floats({2, n, 4, 2, 9, 2}), floats({2, n, 4, 2, 9})};
  const ArrayView tokens = floats({2, n, 24, channels});
  const ArrayView points = floats({std::min<int64_t>(n, INT32_MAX), 3});
  return {
      grid_sample_call(image, grid, {.mode = Interpolation::kBicubic}),
      grid_sample_backward_call(floats({3, channels, n, 5}), image, grid),
      geometric_kernel_attention_call(attention),
      geometric_kernel_attention_backward_call(floats({2, n, 4 * channels}), attention),
      la_preprocess_call(tokens, tokens, tokens),
      boxes_overlap_bev_call(floats({n, 5}), floats({70 * channels, 5})),
      radius_call(points, points, {.r = 1}),
      radius_padded_call(points, points, {1, channels, Keep::kNearest}),
  };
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
        const std::vector<Call> calls = calls_of_size(n, channels, device());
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

#include <gmock/gmock.h>

#include <random>

#include "real_time/allocations.h"
#include "support/errors.h"
#include "support/sample_calls.h"
#include "support/tensor.h"

namespace bevops::testing {
namespace {

using ::testing::ElementsAre;

constexpr std::array<float, 15> kBoxes = {0, 0, 4, 2, 0, 1, 0, 4, 2, 0, 9, 9, 1, 1, 0};
constexpr std::array<float, 3> kScores = {1, 2, 3};
ArrayView boxes(int64_t count) { return {kBoxes.data(), {count, 5}}; }

TEST(Capacity, ASmallerCallFillsTheStartOfTheLargestOutput) {
  const Call largest = boxes_overlap_bev_call(boxes(3), boxes(3));
  std::array<float, 9> areas{};
  const Array result = boxes_overlap_bev_call(boxes(2), boxes(2))
                           .run(*largest.plan(), {{largest.outputs()[0], areas.data()}})[0];
  EXPECT_EQ(result.spec.shape, (Dims{2, 2}));
  EXPECT_THAT(areas, ElementsAre(8, 6, 6, 8, 0, 0, 0, 0, 0));
}

TEST(Capacity, RefusesALargerCallAndOtherOptions) {
  const auto plan = boxes_overlap_bev_call(boxes(2), boxes(2)).plan();
  expect_error(Error::Kind::kValue,
               "boxes_b of float32 [3,5] on cpu or larger, got one for float32 [2,5]",
               [&] { boxes_overlap_bev_call(boxes(1), boxes(3)).run(*plan); });
  expect_error(Error::Kind::kValue, "for this margin",
               [&] { boxes_overlap_bev_call(boxes(1), boxes(1), {.margin = 1}).run(*plan); });
  expect_error(Error::Kind::kValue, "for this operator",
               [&] { knn_graph_call(boxes(1), {}).run(*plan); });
}

TEST(Capacity, AnOutputOfUnknownSizeTakesAnyArrayWithRoom) {
  const Call call = nms_bev_call(boxes(3), {kScores.data(), {3}}, {.iou_threshold = 0.5});
  std::array<int64_t, 4> kept{7, 7, 7, 7};
  const auto into = [&](int64_t room) {
    return call.run({{{DType::kInt64, {room}}, kept.data()}}, {})[0];
  };
  expect_error(Error::Kind::kValue, "out[0] must have room for [2], got [1]", [&] { into(1); });
  expect_error(Error::Kind::kValue, "the size of its memory", [&] { into(kUnknownSize); });
  EXPECT_EQ(into(4).spec.shape, Dims{2});
  EXPECT_THAT(kept, ElementsAre(2, 1, 7, 7));
  expect_error(Error::Kind::kValue, "depends on the data", [&] { call.outputs()[0].elements(); });
}

TEST(Capacity, AScatterMayHaveFewerGroupsOrFindTheirNumber) {
  const std::array<int64_t, 3> index{1, 0, 1};
  const auto call = [&](std::optional<int64_t> size) {
    return scatter_call({kScores.data(), {3}}, {index.data(), {3}}, {.size = size});
  };
  EXPECT_THAT(values_of(call(2).run(*call(5).plan())[0]), ElementsAre(2, 4));
  expect_error(Error::Kind::kValue, "for this size", [&] { call(6).run(*call(5).plan()); });
  std::array<float, 4> sums{};
  const Arrays room{{{DType::kFloat32, {4}}, sums.data()}, {{DType::kInt64, {0}}}};
  EXPECT_THAT(values_of(call({}).run(room, {})[0]), ElementsAre(2, 4));
}

TEST(Capacity, AWorkspaceServesFewerRowsOfEveryOperator) {
  for (const auto make : SampleCalls::all()) {
    for (const int64_t channels : {1, 4, 64}) {
      std::vector<int64_t> most;  // that any smaller call needs
      for (int64_t n = 1; n < 10'000'000; n += 1 + (n / 3)) {
        const std::vector<Call> calls = make({n, channels});
        most.resize(calls.size());
        for (size_t i = 0; i < calls.size(); ++i) {
          const auto plan = calls[i].plan({4, 1 << 20, 64});
          EXPECT_GE(plan->workspace_bytes, most[i])
              << calls[i].schema().name << ", " << n << " x " << channels;
          most[i] = std::max(most[i], plan->workspace_bytes - plan->list_bytes);
        }
      }
    }
  }
}

// The fuzzer checks every operator on small inputs. These have lists that grow with a cloud.
TEST(Capacity, TheSearchesOfALargeCloudAllocateNothing) {
  constexpr int64_t kPoints = 20'000;
  std::vector<float> numbers(3 * kPoints);
  std::ranges::generate(
      numbers, [random = std::mt19937(), spread = std::cauchy_distribution<float>()]() mutable {
        return spread(random);
      });
  const ArrayView cloud(numbers.data(), {kPoints, 3});
  const ArrayView queries(numbers.data(), {2000, 3});
  PoolExecutor executor(2);
  for (const Call& call :
       {knn_padded_call(cloud, queries, {.k = 4}),
        radius_padded_call(cloud, queries, {.r = 0.1, .max_num_neighbors = 4}),
        farthest_point_sample_call({numbers.data(), {1, kPoints, 3}}, {.count = 1000})}) {
    const auto plan = call.plan({.executor = &executor});
    const Arrays outputs = call.run({.executor = &executor});
    const Array workspace =
        default_allocator().allocate({DType::kBool, {plan->workspace_bytes}}, nullptr);
    const Context context{.executor = &executor,
                          .workspace = std::span(workspace.as<std::byte>(), plan->workspace_bytes)};
    EXPECT_EQ(allocations_in([&] { call.run(*plan, outputs, context); }), 0) << call.schema().name;
  }
}

}  // namespace
}  // namespace bevops::testing

#include <gmock/gmock.h>

#include <thread>

#include "support/errors.h"
#include "support/tensor.h"

namespace bevops::testing {
namespace {

using ::testing::ElementsAre;

constexpr std::array<float, 10> kBoxes = {0, 0, 4, 2, 0, 1, 0, 4, 2, 0};
ArrayView boxes(int64_t count = 2) { return {kBoxes.data(), {count, 5}}; }

TEST(Call, OneStepAllocatesTheResult) {
  EXPECT_THAT(values_of(boxes_overlap_bev(boxes(), boxes())), ElementsAre(8, 6, 6, 8));
}

TEST(Call, APlanWithoutDataServesLaterCallsAndTheirOutputs) {
  const ArraySpec spec(DType::kFloat32, {2, 5});
  const Call dry = boxes_overlap_bev_call(spec, spec);
  const auto plan = dry.plan();
  std::array<float, 4> areas{};
  boxes_overlap_bev_call(boxes(), boxes()).run(*plan, {{dry.outputs()[0], areas.data()}});
  EXPECT_THAT(areas, ElementsAre(8, 6, 6, 8));

  expect_error(Error::Kind::kValue, "boxes_a must have data", [&] { dry.run(*plan); });
  expect_error(Error::Kind::kValue, "plan must be made for",
               [&] { boxes_overlap_bev_call(boxes(), boxes(3)).run(*plan); });
  expect_error(Error::Kind::kValue, "plan must be made for",
               [&] { boxes_overlap_bev_call(boxes(), boxes(), {.aligned = true}).run(*plan); });
}

TEST(Call, RefusesAShortWorkspaceBeforeWriting) {
  const Call call = boxes_overlap_bev_call(boxes(), boxes());
  alignas(kWorkspaceAlignment) std::array<std::byte, 64> workspace{};
  std::array<float, 4> areas{};
  expect_error(Error::Kind::kValue, "workspace must have", [&] {
    call.run(*call.plan(), {{call.outputs()[0], areas.data()}}, {.workspace = workspace});
  });
  EXPECT_THAT(areas, ::testing::Each(0));
}

TEST(Call, RefusesWhatPythonCannotExpress) {
  const auto overlap = [](const ArrayView& b, const BoxOverlapOptions& options = {}) {
    return [=] { boxes_overlap_bev(boxes(), b, options); };
  };
  const ArraySpec spec(DType::kFloat32, {1, 5});
  expect_error(Error::Kind::kValue, "mode must be one of",
               overlap(boxes(), {.mode = std::bit_cast<OverlapMode>(uint8_t{9})}));
  expect_error(Error::Kind::kValue, "no negative size", overlap(boxes(-1)));
  expect_error(Error::Kind::kValue, "a stride for each axis",
               overlap({kBoxes.data(), {2, 5}, {5}}));
  expect_error(Error::Kind::kValue, "aligned to 4 bytes",
               overlap({spec, reinterpret_cast<const char*>(kBoxes.data()) + 1}));
  expect_error(Error::Kind::kValue, "must be on cpu like boxes_a, got cuda:0",
               overlap({kBoxes.data(), {2, 5}, {}, Device::cuda()}));
  expect_error(Error::Kind::kType, "got int32", overlap(ArraySpec(DType::kInt32, {1, 5})));
  expect_error(Error::Kind::kMemory, "boxes_overlap_bev: a size does not fit",
               overlap({kBoxes.data(), {2, 5}, {INT64_MAX / 2, 1}}));
  expect_error(Error::Kind::kValue, "max_num_neighbors must be given",
               [] { radius_padded(boxes(), boxes(), {.r = 1}); });
}

TEST(Call, EndsWithWhatItsPollThrows) {
  struct Enough : std::exception {};
  // Hours of work.
  const ArrayView grad(&kBoxes[2], {1'000'000, 1'000'000}, {0, 0});
  const ArrayView repeated(kBoxes.data(), {1'000'000, 5}, {0, 1});
  const Call call = boxes_overlap_bev_backward_call(grad, repeated, repeated);
  for (const int threads : {1, 3}) {
    PoolExecutor executor(threads);
    int polls = 0;
    const auto poll = [&polls, caller = std::this_thread::get_id()] {
      EXPECT_EQ(std::this_thread::get_id(), caller);
      if (++polls == 2) throw Enough();
    };
    EXPECT_THROW(call.run({.executor = &executor, .poll = poll}), Enough);
    EXPECT_EQ(polls, 2);
  }
}

TEST(Call, RunsOnAnExecutorOfTheCallers) {
  struct Backwards final : Executor {
    int threads() const override { return 7; }
    void run(int workers, const std::function<void(int)>& work) override {
      for (int worker = workers - 1; worker >= 0; --worker, ++calls) work(worker);
    }
    int calls = 0;
  } executor;
  const ArrayView repeated(kBoxes.data(), {700, 5}, {0, 1});
  EXPECT_THAT(values_of(boxes_overlap_bev(repeated, repeated, {}, {.executor = &executor})),
              ::testing::Each(8));
  EXPECT_EQ(executor.calls, 7);
}

}  // namespace
}  // namespace bevops::testing

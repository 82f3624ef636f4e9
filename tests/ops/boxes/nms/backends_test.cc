#include <numeric>

#include "ops/boxes/box_oracle.h"
#include "ops/padding.h"
#include "support/backend_test.h"

namespace bevops::testing {
namespace {

using namespace box_oracle;

std::vector<int64_t> best_first(const Tensor& scores) {
  std::vector<int64_t> order(scores.values().size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int64_t i) { return std::pair(-scores[i], i); });
  return order;
}

std::vector<double> naive_nms(const Tensor& boxes, const Tensor& scores, const Tensor* labels,
                              const NmsOptions& options) {
  std::vector<double> kept;
  std::vector<std::pair<Prism, double>> rivals;
  for (const int64_t i : best_first(scores)) {
    if (std::ssize(kept) == options.max_keep) break;
    const Prism box = prism_of(row_of(boxes, i), options);
    const double label = labels ? (*labels)[i] : 0;
    const auto suppresses = [&](const auto& rival) {
      return rival.second == label &&
             overlap_of(rival.first, box, OverlapMode::kIou) > options.iou_threshold;
    };
    if (std::ranges::any_of(rivals, suppresses)) continue;
    kept.push_back(static_cast<double>(i));
    rivals.emplace_back(box, label);
  }
  return kept;
}

TEST_P(Backends, NmsMatchesGreedyClipping) {
  for_seeds(16, [&] {
    const NmsOptions options{
        random.pick({0.0, 0.1, 0.4, 1.0}), static_cast<BoxFormat>(random.integer(0, 4)),
        random.pick<std::optional<int64_t>>({{}, {}, {}, 0, 7}), random.flip(), random.flip()};
    const int64_t count = random.pick({0, 1, 17, 70, options.iou_threshold < 0.2 ? 300 : 33});
    const Tensor boxes = uniform(random.float_type(), {count, columns_of(options.format)}, -6, 6);
    const Tensor scores = uniform(random.float_type(), {count}, -1, 1);
    const Tensor labels = uniform(random.pick({DType::kInt32, DType::kInt64}), {count}, -2, 2);
    const bool labelled = random.flip();
    const Call call = nms_bev_call(boxes, scores, options,
                                   labelled ? std::optional(labels.view()) : std::nullopt);
    EXPECT_EQ(values_of(run(call)[0]),
              naive_nms(boxes, scores, labelled ? &labels : nullptr, options));
  });
}

TEST_P(Backends, PaddedNmsIsTheKeptBoxesAndSparePlaces) {
  for_seeds(16, [&] {
    const int64_t max_keep = random.pick({0, 1, 7, 70, 300});
    const NmsOptions options{random.pick({0.0, 0.3, 1.0}),
                             static_cast<BoxFormat>(random.integer(0, 4)), max_keep};
    const int64_t count = random.pick({0, 1, 17, 70});
    const Tensor boxes = uniform(random.float_type(), {count, columns_of(options.format)}, -6, 6);
    const Tensor scores = uniform(random.float_type(), {count}, -1, 1);
    const Tensor classes = uniform(DType::kInt32, {count}, -2, 2);
    const auto labels = random.flip() ? std::optional(classes.view()) : std::nullopt;

    const Array kept = run(nms_bev_call(boxes, scores, options, labels))[0];
    expect_padded(run, nms_bev_padded_call(boxes, scores, options, labels),
                  {padded(kept, max_keep, -1), count_of(kept.spec.shape[0])});
  });
}

// More boxes than a round on CUDA takes. They stand in rows, where each overlaps only its
// neighbours.
TEST_P(Backends, NmsFollowsLongChains) {
  constexpr int64_t kCount = 4400;
  constexpr int64_t kRow = 50;
  int64_t number = 0;
  const Tensor boxes = tensor(DType::kFloat32, {kCount, 5}, [&] {
    const auto [box, column] = std::div(number++, int64_t{5});
    const auto [y, x] = std::div(box, kRow);
    return std::array{static_cast<double>(x), 3.0 * static_cast<double>(y), 1.9, 1.0, 0.01}.at(
        column);
  });
  const Tensor scores = uniform(DType::kFloat64, {kCount}, 0, 1);
  std::vector<bool> is_kept(kCount);
  std::vector<double> expected;
  for (const int64_t i : best_first(scores)) {
    if ((i % kRow > 0 && is_kept[i - 1]) || (i % kRow < kRow - 1 && is_kept[i + 1])) continue;
    is_kept[i] = true;
    expected.push_back(static_cast<double>(i));
  }
  EXPECT_EQ(values_of(run(nms_bev_call(boxes, scores, {.iou_threshold = 0.2}))[0]), expected);
}

TEST_P(Backends, NmsNamesTheFirstBadRow) {
  const auto with_flaws = [&](const Dims& shape, double flaw) {
    int64_t number = 0;
    return tensor(DType::kFloat32, shape, [&] { return ++number % 23 == 0 ? flaw : 1; });
  };
  const auto expect_error = [&](double in_boxes, double in_scores, const char* message) {
    const Tensor boxes = with_flaws({50, 5}, in_boxes);
    const Tensor scores = with_flaws({50}, in_scores);
    EXPECT_THAT([&] { run(nms_bev_call(boxes, scores, {.max_keep = 1})); },
                ::testing::ThrowsMessage<Error>(::testing::EndsWith(message)));
  };
  expect_error(INFINITY, NAN, "infinity in row 4");
  expect_error(1, NAN, "NaN at index 22");
}

// On CUDA these fail an assertion, which ends the context, so each needs a test of its own.
TEST_P(Backends, PaddedNmsRefusesAnInfiniteBoxEvenWithNoPlaces) {
  const Tensor boxes = tensor(DType::kFloat32, {3, 5}, [] { return INFINITY; });
  const Tensor scores = uniform(DType::kFloat32, {3}, 0, 1);
  EXPECT_THAT([&] { run(nms_bev_padded_call(boxes, scores, {.max_keep = 0})); },
              ::testing::ThrowsMessage<Error>(::testing::HasSubstr("boxes must be finite")));
}

TEST_P(Backends, PaddedNmsRefusesANanScore) {
  const Tensor boxes = uniform(DType::kFloat32, {3, 5}, 1, 2);
  const Tensor scores = tensor(DType::kFloat32, {3}, [] { return NAN; });
  EXPECT_THAT([&] { run(nms_bev_padded_call(boxes, scores, {.max_keep = 5})); },
              ::testing::ThrowsMessage<Error>(::testing::HasSubstr("scores must be numbers")));
}

TEST(PaddedNms, NeedsMaxKeep) {
  const ArrayView boxes = ArraySpec(DType::kFloat32, {3, 5});
  const ArrayView scores = ArraySpec(DType::kFloat32, {3});
  EXPECT_THAT([&] { nms_bev_padded_call(boxes, scores, {}); },
              ::testing::ThrowsMessage<Error>(::testing::HasSubstr("nms_bev_padded: max_keep")));
}

}  // namespace
}  // namespace bevops::testing

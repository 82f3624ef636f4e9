#include <numeric>

#include "backend_test.h"
#include "box_oracle.h"

namespace bevops::testing {
namespace {

using namespace box_oracle;

OverlapMode mode_of(const BoxOverlapOptions& options) { return options.mode; }
OverlapMode mode_of(const BoxIou3dOptions& /*options*/) { return OverlapMode::kIou; }

template <class Options>
long double naive_overlap(const Row& a, const Row& b, const Options& options) {
  return overlap_of(prism_of(a, options), prism_of(b, options), mode_of(options));
}

void for_each_pair(const Tensor& a, const Tensor& b, bool aligned,
                   const std::function<void(int64_t, int64_t)>& visit) {
  for (int64_t i = 0; i < a.view().shape[0]; ++i) {
    for (int64_t j = aligned ? i : 0; j < (aligned ? i + 1 : b.view().shape[0]); ++j) visit(i, j);
  }
}

template <class Options>
void expect_clipped_areas(const Array& actual, const Tensor& a, const Tensor& b,
                          const Options& options) {
  std::vector<double> expected;
  for_each_pair(a, b, options.aligned, [&](int64_t i, int64_t j) {
    expected.push_back(static_cast<double>(naive_overlap(row_of(a, i), row_of(b, j), options)));
  });
  EXPECT_TRUE(is_close(actual, expected));
}

template <class Options>
void expect_central_differences(const std::vector<Array>& actual, const Tensor& grad,
                                const Tensor& a, const Tensor& b, const Options& options) {
  constexpr long double kStep = 1e-7L;
  const std::array wanted = {options.a_grad, options.b_grad};
  std::array<std::vector<double>, 2> expected = {
      std::vector<double>(wanted[0] ? a.values().size() : 0),
      std::vector<double>(wanted[1] ? b.values().size() : 0)};
  int64_t pair = 0;
  for_each_pair(a, b, options.aligned, [&](int64_t i, int64_t j) {
    const double weight = grad[pair++];
    const std::array rows = {row_of(a, i), row_of(b, j)};
    if (weight == 0 || naive_overlap(rows[0], rows[1], options) == 0) return;
    for (const int side : {0, 1}) {
      for (size_t column = 0; wanted[side] && column < rows[side].size(); ++column) {
        const auto moved = [&](long double step) {
          auto changed = rows;
          changed[side][column] += step;
          return naive_overlap(changed[0], changed[1], options);
        };
        expected[side][((side == 0 ? i : j) * rows[side].size()) + column] +=
            weight * static_cast<double>((moved(kStep) - moved(-kStep)) / (2 * kStep));
      }
    }
  });
  EXPECT_TRUE(is_close(actual[0], expected[0]));
  EXPECT_TRUE(is_close(actual[1], expected[1]));
}

template <class Options>
Options solid_options(Random& random) {
  return {.format = static_cast<Box3dFormat>(random.integer(0, 1)),
          .origin = static_cast<BoxOrigin>(random.integer(0, 1)),
          .clockwise = random.flip(),
          .degrees = random.flip()};
}

TEST_P(Backends, BoxOverlapMatchesClipping) {
  for_seeds(40, [&] {
    const BoxOverlapOptions options{static_cast<BoxFormat>(random.integer(0, 3)),
                                    static_cast<OverlapMode>(random.integer(0, 2)),
                                    random.flip(),
                                    random.integer(0, 3) == 0,
                                    random.pick({0.0, 0.2}),
                                    random.flip()};
    const int64_t columns = options.format < BoxFormat::kXyzxyzr ? 5 : 7;
    const int64_t count_a = random.pick({0, 1, 17, 40, 300});
    const int64_t count_b =
        options.aligned ? count_a : random.pick({0, 2, 33, count_a > 40 ? 7 : 130});
    const Tensor a = uniform(random.float_type(), {count_a, columns}, -5, 5);
    const Tensor b = uniform(random.float_type(), {count_b, columns}, -5, 5);
    expect_clipped_areas(run(boxes_overlap_bev_call(a, b, options))[0], a, b, options);
  });
}

TEST_P(Backends, BoxOverlapIsExactForNearlyEqualSliversFarAway) {
  for (const double width : {2.0, 0.004}) {
    int column = 0;
    const std::array<double, 5> box = {300, -700, 4, width, 2.2};
    const Tensor boxes = tensor(DType::kFloat32, {40, 5}, [&] {
      return box.at(column++ % 5) * (1 + random.real(-1e-6, 1e-6));
    });
    const BoxOverlapOptions options{.mode = OverlapMode::kIou};
    expect_clipped_areas(run(boxes_overlap_bev_call(boxes, boxes, options))[0], boxes, boxes,
                         options);
  }
}

TEST_P(Backends, BoxOverlapGivesNaNJustForNonFiniteBoxes) {
  const Tensor boxes = tensor(DType::kFloat32, {40, 5}, [&] {
    return random.integer(0, 9) == 0 ? random.pick<double>({NAN, INFINITY})
                                     : random.pick({0.0, 1e-30, 1.0, -3.0, 3e38});
  });
  const auto is_finite = [&](int64_t box) {
    return std::ranges::all_of(std::span(boxes.values()).subspan(5 * box, 5),
                               [](double v) { return std::isfinite(v); });
  };
  const std::vector<double> iou =
      values_of(run(boxes_overlap_bev_call(boxes, boxes, {.mode = OverlapMode::kIou}))[0]);
  for (int64_t i = 0; i < std::ssize(iou); ++i) {
    EXPECT_TRUE(is_finite(i / 40) && is_finite(i % 40) ? iou[i] >= 0 && iou[i] <= 1
                                                       : std::isnan(iou[i]))
        << i << ": " << iou[i];
  }
}

TEST_P(Backends, BoxIou3dMatchesClipping) {
  for_seeds(12, [&] {
    auto options = solid_options<BoxIou3dOptions>(random);
    options.aligned = random.flip();
    const int64_t count = random.pick({1, 17, 40});
    const Tensor a = uniform(random.float_type(), {count, 7}, -4, 4);
    const Tensor b =
        uniform(random.float_type(), {options.aligned ? count : random.pick({2, 33}), 7}, -4, 4);
    expect_clipped_areas(run(boxes_iou_3d_call(a, b, options))[0], a, b, options);
  });
}

TEST_P(Backends, BoxGradientsMatchCentralDifferences) {
  using Counts = std::array<int64_t, 2>;
  for_seeds(24, [&] {
    const bool aligned = random.integer(0, 2) == 0;
    auto counts = random.pick<Counts>({{0, 3}, {1, 1}, {2, 600}, {300, 3}, {35, 20}, {17, 140}});
    if (aligned) counts[1] = counts[0];
    const Dims pairs = aligned ? Dims{counts[0]} : Dims{counts[0], counts[1]};
    const DType dtype = random.pick({DType::kFloat32, DType::kFloat64});
    // Mostly zeros where there are many pairs, which spares the oracle.
    const Tensor grad = tensor(random.pick({DType::kFloat16, dtype}), pairs, [&] {
      return random.integer(0, aligned ? counts[0] : counts[0] * counts[1]) < 60
                 ? random.real(-1, 1)
                 : 0;
    });
    const auto check = [&](auto options, int64_t columns, auto make_call) {
      options.aligned = aligned;
      options.a_grad = random.integer(0, 3) > 0;
      options.b_grad = random.integer(0, 3) > 0;
      const Tensor a = uniform(dtype, {counts[0], columns}, -3, 3);
      const Tensor b = uniform(random.pick({DType::kFloat32, dtype}), {counts[1], columns}, -3, 3);
      expect_central_differences(run(make_call(grad, a, b, options)), grad, a, b, options);
    };
    if (random.flip())
      return check(solid_options<BoxIou3dOptions>(random), 7, boxes_iou_3d_backward_call);
    const BoxOverlapOptions options{.format = static_cast<BoxFormat>(random.integer(0, 3)),
                                    .mode = static_cast<OverlapMode>(random.integer(0, 2)),
                                    .clockwise = random.flip(),
                                    .margin = random.pick({0.0, 0.2}),
                                    .degrees = random.flip()};
    check(options, options.format < BoxFormat::kXyzxyzr ? 5 : 7, boxes_overlap_bev_backward_call);
  });
}

TEST_P(Backends, BoxGradientsOfDenseSumsHaveOneOrder) {
  for (const int64_t count : {3, 40}) {
    const Tensor a = uniform(DType::kFloat32, {count, 7}, 1, 3);
    const Tensor b = uniform(DType::kFloat32, {300, 7}, 1, 3);
    const Tensor grad = uniform(DType::kFloat32, {count, 300}, -1, 1);
    const std::vector<Array> gradients = run(boxes_iou_3d_backward_call(grad, a, b));
    // Moving all the boxes together changes nothing.
    std::array<double, 7> totals{};
    for (const Array& gradient : gradients) {
      size_t column = 0;
      for (const double value : values_of(gradient)) totals.at(column++ % 7) += value;
    }
    EXPECT_THAT(std::span(totals).first(3), ::testing::Each(::testing::DoubleNear(0, 1e-3)));
  }
}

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
        random.pick({0.0, 0.1, 0.4, 1.0}), static_cast<BoxFormat>(random.integer(0, 3)),
        random.pick<std::optional<int64_t>>({{}, {}, {}, 0, 7}), random.flip(), random.flip()};
    const int64_t count = random.pick({0, 1, 17, 70, options.iou_threshold < 0.2 ? 300 : 33});
    const Tensor boxes =
        uniform(random.float_type(), {count, options.format < BoxFormat::kXyzxyzr ? 5 : 7}, -6, 6);
    const Tensor scores = uniform(random.float_type(), {count}, -1, 1);
    const Tensor labels = uniform(random.pick({DType::kInt32, DType::kInt64}), {count}, -2, 2);
    const bool labelled = random.flip();
    const Call call = nms_bev_call(boxes, scores, options,
                                   labelled ? std::optional(labels.view()) : std::nullopt);
    EXPECT_EQ(values_of(run(call)[0]),
              naive_nms(boxes, scores, labelled ? &labels : nullptr, options));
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

TEST_P(Backends, PointsInBoxesMatchHalfPlanes) {
  for_seeds(16, [&] {
    const auto options = solid_options<PointsInBoxesOptions>(random);
    const int64_t scenes = random.pick({1, 2});
    const int64_t count = random.pick({0, 1, 33, 300});
    const int64_t box_count = random.pick({0, 3, 70});
    const Tensor points = tensor(random.float_type(), {scenes, count, random.integer(3, 5)}, [&] {
      return random.integer(0, 40) == 0 ? random.pick<double>({NAN, INFINITY, -6e4})
                                        : random.real(-5, 5);
    });
    const Tensor boxes = uniform(random.float_type(), {scenes, box_count, 7}, -5, 5);
    std::vector<Prism> prisms(scenes * box_count);
    for (int64_t i = 0; i < std::ssize(prisms); ++i)
      prisms[i] = prism_of(row_of(boxes, i), options);
    std::vector<double> lowest(scenes * count, -1);
    std::vector<double> inside;
    for (int64_t i = 0; i < scenes * count; ++i) {
      const Row point = row_of(points, i);
      for (int64_t box = 0; box < box_count; ++box) {
        const bool held = std::isfinite(point[0] + point[1]) &&
                          prisms[(i / count * box_count) + box].holds(point);
        inside.push_back(held ? 1 : 0);
        if (held && lowest[i] < 0) lowest[i] = static_cast<double>(box);
      }
    }
    EXPECT_EQ(values_of(run(points_in_boxes_call(points, boxes, options))[0]), lowest);
    EXPECT_EQ(values_of(run(points_in_boxes_all_call(points, boxes, options))[0]), inside);
  });
}

TEST(PointsInBoxes, TakesOneSceneWithoutItsAxis) {
  const std::array<float, 9> points = {1, 0, 0, 0.5, 0, 1, 0, 0, 2};
  const std::array<float, 7> box = {0, 0, 0, 2, 2, 2, 0};
  const Array indices = points_in_boxes({points.data(), {3, 3}}, {box.data(), {1, 7}});
  EXPECT_TRUE(indices.spec.shape == Dims{3});
  EXPECT_THAT(values_of(indices), ::testing::ElementsAre(-1, 0, -1));
  const Array inside = points_in_boxes_all({points.data(), {3, 3}}, {box.data(), {1, 7}});
  EXPECT_TRUE(inside.spec.shape == (Dims{3, 1}));
  EXPECT_THAT(values_of(inside), ::testing::ElementsAre(0, 1, 0));
}

}  // namespace
}  // namespace bevops::testing

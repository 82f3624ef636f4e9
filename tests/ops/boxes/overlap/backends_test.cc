#include <numeric>

#include "ops/boxes/box_oracle.h"
#include "support/backend_test.h"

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

TEST_P(Backends, BoxOverlapMatchesClipping) {
  for_seeds(40, [&] {
    const BoxOverlapOptions options{static_cast<BoxFormat>(random.integer(0, 4)),
                                    static_cast<OverlapMode>(random.integer(0, 2)),
                                    random.flip(),
                                    random.integer(0, 3) == 0,
                                    random.pick({0.0, 0.2}),
                                    random.flip()};
    const int64_t columns = columns_of(options.format);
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
    const BoxOverlapOptions options{.format = static_cast<BoxFormat>(random.integer(0, 4)),
                                    .mode = static_cast<OverlapMode>(random.integer(0, 2)),
                                    .clockwise = random.flip(),
                                    .margin = random.pick({0.0, 0.2}),
                                    .degrees = random.flip()};
    check(options, columns_of(options.format), boxes_overlap_bev_backward_call);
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

}  // namespace
}  // namespace bevops::testing

#include "cpu/segments.h"

#include <numeric>

#include "support/bare_job.h"

namespace bevops::testing {
namespace {

std::array<std::vector<float>, 2> by_plain_loop(const Segments& segments, Reduction reduction,
                                                const std::vector<float>& source,
                                                const std::vector<float>& grad, int64_t channels) {
  std::vector<float> reduced(grad.size());
  std::vector<float> spread(source.size());
  for (int64_t i = 0; i < std::ssize(grad); ++i) {
    const int64_t segment = i / channels;
    const float share =
        reduction == Reduction::kMean ? 1.0F / static_cast<float>(segments.size(segment)) : 1;
    int64_t winner = -1;
    for (int64_t place = segments.starts[segment]; place < segments.starts[segment + 1]; ++place) {
      const int64_t at = (segments.rows[place] * channels) + (i % channels);
      if (winner < 0 || source[at] > source[winner]) winner = at;
      reduced[i] += source[at] * share;
      if (reduction != Reduction::kMax) spread[at] = grad[i] * share;
    }
    if (reduction != Reduction::kMax) continue;
    reduced[i] = source[winner];
    spread[winner] = grad[i];
  }
  return {reduced, spread};
}

// Small whole numbers, so that sums are exact and maxima tie.
TEST(Segments, ReductionsAndTheirGradientsMatchAPlainLoop) {
  Random random(0);
  const std::vector<int64_t> starts{0, 1, 3, 131, 1155, 1159};
  const int64_t count = std::ssize(starts) - 1;
  const int64_t size = starts.back() + 20;  // some rows are in no segment
  std::vector<int64_t> rows(size);
  std::iota(rows.begin(), rows.end(), 0);
  std::ranges::shuffle(rows, std::mt19937(0));
  std::vector<int64_t> of_row(size, -1);
  for (int64_t segment = 0; segment < count; ++segment) {
    std::sort(rows.begin() + starts[segment], rows.begin() + starts[segment + 1]);
    for (int64_t i = starts[segment]; i < starts[segment + 1]; ++i) of_row[rows[i]] = segment;
  }
  const Segments segments{count, starts.data(), rows.data(),
                          IndexVector(ArrayView(of_row.data(), {size}))};

  for (const Reduction reduction : {Reduction::kMax, Reduction::kSum, Reduction::kMean}) {
    for (const int64_t channels : {3, 16, 130}) {
      std::vector<float> source(size * channels);
      std::vector<float> grad(count * channels);
      for (auto* numbers : {&source, &grad})
        std::ranges::generate(*numbers, [&] { return static_cast<float>(random.integer(-9, 9)); });
      const auto [reduced, spread] = by_plain_loop(segments, reduction, source, grad, channels);

      Plan plan;
      SegmentPlan folding(plan, {size, channels}, DType::kFloat32, reduction, {3, 1 << 20, 32});
      folding.add_gradient(plan, count);
      const BareJob job(plan);
      const ConstMatrix given = matrix_of(source.data(), channels);
      std::vector<float> found(reduced.size(), NAN);
      reduce_segments(folding, job, segments, given, matrix_of(found.data(), channels));
      EXPECT_EQ(found, reduced);
      found.assign(spread.size(), NAN);
      spread_gradient(folding, job, segments, given, matrix_of(grad.data(), channels),
                      matrix_of(found.data(), channels));
      EXPECT_EQ(found, spread);
    }
  }
}

}  // namespace
}  // namespace bevops::testing

#include <numeric>

#include "support/backend_test.h"
#include "support/reductions.h"

namespace bevops::testing {
namespace {

using Run = std::vector<Array> (*)(const Call&);
using ::testing::ElementsAre;

bool is_whole(DType dtype) { return dtype == DType::kInt32 || dtype == DType::kInt64; }

DType any_type(Random& random) {
  return random.one_in(4) ? random.pick({DType::kInt32, DType::kInt64}) : random.float_type();
}

Dims any_shape(Random& random, int64_t rows) {
  if (random.one_in(6)) return {rows};
  if (random.one_in(5)) return {rows, random.pick({0, 2, 3}), random.pick({1, 4, 7})};
  return {rows, random.channels()};
}

int64_t channels_in(const Dims& shape) {
  return std::accumulate(shape.begin() + 1, shape.end(), int64_t{1}, std::multiplies());
}

// Few and whole, so that extremes tie and sums are exact.
double any_value(Random& random, DType dtype) {
  return !is_whole(dtype) && random.one_in(100) ? NAN : random.whole(-3, 3);
}

Tensor index_of(Random& random, const std::vector<int64_t>& numbers, Device device) {
  auto next = numbers.begin();
  return {random.pick({DType::kInt32, DType::kInt64}),
          {std::ssize(numbers)},
          [&] { return static_cast<double>(*next++); },
          random.pick({Layout::kRowMajor, Layout::kScrambled}),
          random,
          device};
}

// Of scatter or segment. `backward` makes the call for a gradient.
void expect_plain_results(Run run, Random& random, const Tensor& values, const RowLists& groups,
                          Reduction reduction, const Call& forward, bool with_indices,
                          const std::function<Call(const Tensor&)>& backward) {
  const ArrayView& given = values.view();
  PlainReduction plain(groups, values.values(), channels_in(given.shape), reduction);
  if (is_whole(given.dtype)) {
    for (double& value : plain.values) value = std::floor(value);
  }
  Dims shape = given.shape;
  shape[0] = std::ssize(groups);
  const std::vector<Array> found = run(forward);
  EXPECT_EQ(to_string(found[0].spec.shape), to_string(shape));
  EXPECT_EQ(found[0].spec.dtype, given.dtype);
  EXPECT_TRUE(is_close(found[0], plain.values));
  EXPECT_TRUE(is_close(found[1], with_indices ? plain.winners : std::vector<double>()));
  if (is_whole(given.dtype)) return;
  const Tensor grad(
      random.float_type(), shape, [&] { return random.real(1, 2); },
      random.pick({Layout::kRowMajor, Layout::kScrambled}), random, given.device);
  EXPECT_TRUE(is_close(run(backward(grad))[0], plain.gradient(grad.values())));
}

void expect_plain_scatter(Run run, Random& random, const Tensor& values,
                          const std::vector<int64_t>& numbers, ScatterOptions options) {
  const int64_t groups = options.size.value_or(numbers.empty() ? 0 : std::ranges::max(numbers) + 1);
  options.return_indices = is_extreme(options.reduce) && !random.one_in(3);
  const Tensor index = index_of(random, numbers, values.view().device);
  expect_plain_results(
      run, random, values, rows_by_index(numbers, groups), options.reduce,
      scatter_call(values, index, options), options.return_indices, [&](const Tensor& grad) {
        return scatter_backward_call(grad, values, index, {options.reduce, options.size});
      });
}

void expect_plain_segments(Run run, Random& random, const Tensor& values,
                           const std::vector<int64_t>& offsets, Reduction reduction) {
  RowLists groups(offsets.size() - 1);
  for (size_t i = 0; i < groups.size(); ++i) {
    groups[i].resize(offsets[i + 1] - offsets[i]);
    std::iota(groups[i].begin(), groups[i].end(), offsets[i]);
  }
  const SegmentOptions options{reduction, is_extreme(reduction) && !random.one_in(3)};
  const Tensor ptr = index_of(random, offsets, random.flip() ? values.view().device : Device{});
  expect_plain_results(run, random, values, groups, reduction, segment_call(values, ptr, options),
                       options.return_indices, [&](const Tensor& grad) {
                         return segment_backward_call(grad, values, ptr, {reduction});
                       });
}

std::vector<int64_t> any_index(Random& random, int64_t count, int64_t limit) {
  std::vector<int64_t> numbers(count);
  for (int64_t& number : numbers) number = random.integer(0, limit - 1);
  return numbers;
}

TEST_P(Backends, ScatterMatchesAPlainLoop) {
  for_seeds(on_cuda() ? 40 : 60, [&] {
    const int64_t rows = random.pick({0, 1, 30, 30, on_cuda() ? 60 : 300});
    const int64_t size = random.pick({rows == 0 ? 0 : 1, 5, 40});
    const DType dtype = any_type(random);
    const Tensor values =
        tensor(dtype, any_shape(random, rows), [&] { return any_value(random, dtype); });
    expect_plain_scatter(
        run, random, values, any_index(random, rows, size),
        {random.pick(kReductions), random.one_in(3) ? std::nullopt : std::optional(size)});
  });
}

TEST_P(Backends, SegmentMatchesAPlainLoop) {
  for_seeds(on_cuda() ? 30 : 50, [&] {
    const int64_t rows = random.pick({0, 1, 30, 30, on_cuda() ? 60 : 300});
    const DType dtype = any_type(random);
    const Tensor values =
        tensor(dtype, any_shape(random, rows), [&] { return any_value(random, dtype); });
    std::vector<int64_t> offsets = any_index(random, random.pick({1, 2, 6, 40}), rows + 1);
    std::ranges::sort(offsets);
    expect_plain_segments(run, random, values, offsets, random.pick(kReductions));
  });
}

// The group is longer than a span, and does not begin or end with one. Its extremes are rare, so
// that they are found in different spans.
TEST_P(Backends, ScatterAndSegmentTakeACrowdedGroup) {
  const int64_t rows = on_cuda() ? 700 : 1500;
  const int64_t channels = on_cuda() ? 4 : 260;
  for (const DType dtype : {DType::kFloat16, DType::kInt32}) {
    const Tensor values =
        tensor(dtype, {rows, channels}, [&] { return random.whole(-200, 200); }, Layout::kRowMajor);
    std::vector<int64_t> index(rows, 2);
    index[5] = index[rows - 9] = 0;
    const bool whole = is_whole(dtype);
    expect_plain_scatter(run, random, values, index, {whole ? Reduction::kMin : Reduction::kMean});
    expect_plain_segments(run, random, values, {3, 7, 7, rows - 5, rows - 1},
                          whole ? Reduction::kMean : Reduction::kMax);
  }
}

TEST_P(Backends, ScatterKeepsEveryBitOfIntegers) {
  const auto reduced = [&]<class T>(const std::array<T, 4>& numbers, Reduction reduction) {
    const Tensor index = index_of(random, {0, 1, 0, 1}, device());
    ArrayView values(numbers.data(), {4});
    values.device = device();
    const Array found = run(scatter_call(values, index, {reduction, 2}))[0];
    return std::array{found.as<T>()[0], found.as<T>()[1]};
  };
  const std::array<int64_t, 4> wide{INT64_MAX, INT64_MIN + 1, 2, INT64_MIN};
  EXPECT_THAT(reduced(wide, Reduction::kSum), ElementsAre(INT64_MIN + 1, 1));
  EXPECT_THAT(reduced(wide, Reduction::kMax), ElementsAre(INT64_MAX, INT64_MIN + 1));
  EXPECT_THAT(reduced(wide, Reduction::kMin), ElementsAre(2, INT64_MIN));
  const std::array<int32_t, 4> narrow{INT32_MAX, -4, 2, 1};
  EXPECT_THAT(reduced(narrow, Reduction::kSum), ElementsAre(INT32_MIN + 1, -3));
  EXPECT_THAT(reduced(narrow, Reduction::kMean), ElementsAre(1 << 30, -2));
}

TEST_P(Backends, ScatterTellsInfiniteGroupsFromEmptyOnes) {
  const Tensor index = index_of(random, {2, 2}, device());
  for (const int64_t channels : {1, 20}) {
    for (const double value : {-HUGE_VAL, HUGE_VAL}) {
      const Tensor values = tensor(DType::kFloat32, {2, channels}, [=] { return value; });
      const std::vector<Array> found = run(
          scatter_call(values, index, {value < 0 ? Reduction::kMax : Reduction::kMin, 3, true}));
      const PlainReduction plain({{}, {}, {0, 1}}, values.values(), channels, Reduction::kMax);
      EXPECT_EQ(values_of(found[0]), plain.values);
      EXPECT_EQ(values_of(found[1]), plain.winners);
    }
  }
}

TEST_P(Backends, ScatterSoftmaxMatchesAPlainLoop) {
  for_seeds(on_cuda() ? 16 : 30, [&] {
    const int64_t rows = random.pick({0, 1, 30, 30, on_cuda() ? 60 : 300});
    const int64_t size = random.pick({1, 5, 40});
    const Dims shape = any_shape(random, rows);
    const int64_t channels = channels_in(shape);
    const double shift = random.pick({0.0, 0.0, 6e4, -6e4});
    const Tensor values = tensor(random.float_type(), shape, [&] {
      return random.one_in(50) ? random.pick<double>({NAN, -HUGE_VAL}) : shift + random.real(-9, 9);
    });
    const Tensor grad = uniform(random.float_type(), shape, -1, 1);
    const std::vector<int64_t> numbers = any_index(random, rows, size);
    const Tensor index = index_of(random, numbers, device());
    // For each number, the reduction of its group.
    const auto of_groups = [&](const std::vector<double>& source, Reduction reduction) {
      const PlainReduction plain(rows_by_index(numbers, size), source, channels, reduction);
      std::vector<double> spread(source.size());
      for (int64_t i = 0; i < std::ssize(spread); ++i)
        spread[i] = plain.values[(numbers[i / channels] * channels) + (i % channels)];
      return spread;
    };
    const ScatterSoftmaxOptions options{random.one_in(3) ? std::nullopt : std::optional(size)};
    const auto run_it = options.size ? run : run_waiting;

    std::vector<double> terms = of_groups(values.values(), Reduction::kMax);
    for (int64_t i = 0; double& term : terms) term = std::exp(values[i++] - term);
    std::vector<double> expected = of_groups(terms, Reduction::kSum);
    for (int64_t i = 0; double& sum : expected) sum = terms[i++] / sum;
    const Array output = run_it(scatter_softmax_call(values, index, options))[0];
    EXPECT_TRUE(is_close(output, expected));

    const std::vector<double> shares = values_of(output);
    std::ranges::transform(shares, grad.values(), terms.begin(), std::multiplies());
    expected = of_groups(terms, Reduction::kSum);
    for (int64_t i = 0; i < std::ssize(expected); ++i)
      expected[i] = shares[i] * (grad[i] - expected[i]);
    EXPECT_TRUE(
        is_close(run_it(scatter_softmax_backward_call(grad, output, index, options))[0], expected));
  });
}

TEST_P(Backends, ScatterRefusesAnIndexPastItsSize) {
  const Tensor values = uniform(DType::kFloat32, {3, 2}, 0, 1);
  const Tensor index = index_of(random, {0, 2, 1}, device());
  EXPECT_THAT([&] { run(scatter_call(values, index, {.size = 2})); },
              ::testing::ThrowsMessage<Error>(::testing::HasSubstr("at least 0 and below")));
}

TEST_P(Backends, ScatterWithNoSizeRefusesANegativeIndex) {
  const Tensor values = uniform(DType::kFloat32, {3, 2}, 0, 1);
  const Tensor index = index_of(random, {0, -2, 1}, device());
  EXPECT_THAT([&] { run(scatter_call(values, index)); },
              ::testing::ThrowsMessage<Error>(::testing::EndsWith("at least 0, got -2")));
}

TEST_P(Backends, ScatterSoftmaxRefusesTheLargestSize) {
  const Tensor values = uniform(DType::kFloat32, {1, 20}, 0, 1);
  const Tensor index = index_of(random, {0}, device());
  EXPECT_THROW(run(scatter_softmax_call(values, index, {INT64_MAX})), Error);
}

TEST_P(Backends, SegmentRefusesOffsetsThatFall) {
  const Tensor values = uniform(DType::kFloat32, {3, 2}, 0, 1);
  const Tensor ptr = index_of(random, {0, 2, 1}, device());
  EXPECT_THAT([&] { run(segment_call(values, ptr)); },
              ::testing::ThrowsMessage<Error>(::testing::HasSubstr("ptr must rise")));
}

}  // namespace
}  // namespace bevops::testing

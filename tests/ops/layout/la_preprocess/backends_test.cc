#include <cmath>

#include "support/backend_test.h"

namespace bevops::testing {
namespace {

void expect_prepared(const Tensor& input, const Array& output, int64_t align_len) {
  const Dims& from = input.view().shape;
  const int64_t padded = (from[1] + align_len - 1) / align_len * align_len;
  ASSERT_EQ(output.spec.shape, (Dims{from[0], from[2], padded, from[3]}));
  const std::vector<double> actual = values_of(output);
  for (int64_t i = 0; i < std::ssize(actual); ++i) {
    const int64_t token = i / from[3] % padded;
    const int64_t head = i / from[3] / padded % from[2];
    const int64_t batch = i / from[3] / padded / from[2];
    const int64_t source =
        (((((batch * from[1]) + token) * from[2]) + head) * from[3]) + (i % from[3]);
    const double expected = token < from[1] ? round_to(output.spec.dtype, input[source]) : 0.0;
    if (std::isnan(expected) && std::isnan(actual[i])) continue;
    ASSERT_TRUE(actual[i] == expected && std::signbit(actual[i]) == std::signbit(expected))
        << i << ": " << actual[i] << ", not " << expected;
  }
}

TEST_P(Backends, LaPreprocessTransposesPadsAndRounds) {
  // Every size from below float16's subnormals to beyond its largest, with many ties.
  const auto number = [&] {
    if (random.integer(0, 50) == 0)
      return random.pick<double>({NAN, INFINITY, -0.0, 1e-40, 3.4e38});
    return std::ldexp(random.integer(-8192, 8192), static_cast<int>(random.integer(-38, 5)));
  };
  for_seeds(30, [&] {
    const int64_t batch = random.integer(1, 2);
    std::vector<Tensor> inputs;
    while (inputs.size() < 3) {
      const Dims shape{batch, random.pick({0, 1, 9, 150}), random.integer(1, 3), random.channels()};
      inputs.push_back(
          tensor(random.pick({DType::kFloat16, DType::kBFloat16, DType::kFloat32}), shape, number));
    }
    const LaPreprocessOptions options{random.pick({1, 5, 64}),
                                      random.pick({HalfType::kFloat16, HalfType::kBFloat16})};
    const std::vector<Array> outputs =
        run(la_preprocess_call(inputs[0], inputs[1], inputs[2], options));
    for (int i = 0; i < 3; ++i) expect_prepared(inputs[i], outputs[i], options.align_len);
  });
}

}  // namespace
}  // namespace bevops::testing

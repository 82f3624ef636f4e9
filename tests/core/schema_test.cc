// What a schema can state, tried on a convolution that has no kernels.
#include "core/runtime/operator.h"
#include "core/schema/attributes.h"
#include "core/schema/declare.h"
#include "support/errors.h"

namespace bevops::testing {
namespace {

using namespace declare;

struct Options {
  Dims stride{1, 1};
  Dims padding{0, 0};
  int64_t groups = 1;
  bool input_grad = true;
  bool weight_grad = true;
  bool deterministic = false;
};

Schema convolution() {
  const auto side = [](const Size& length, const Size& kernel, int axis) {
    return ((length + (element_of("padding", axis) * 2) - kernel) / element_of("stride", axis)) + 1;
  };
  const Size height = side("H", "Kh", 0);
  const Size width = side("W", "Kw", 1);
  const Size channels = Size("Ci") * "groups";
  return {
      .name = "convolve",
      .inputs = {differentiable({"input",
                                 by_rank({{channels, "H", "W"}, {"B", channels, "H", "W"}}),
                                 floats()}),
                 differentiable({"weight", {"Co", "Ci", "Kh", "Kw"}, floats()})},
      .attributes = {integer_list("stride", &Options::stride, 2, {.minimum = 1}),
                     integer_list("padding", &Options::padding, 2, {.minimum = 0}),
                     attribute("groups", &Options::groups, {.minimum = 1})},
      .outputs = {{"output", by_rank({{"Co", height, width}, {"B", "Co", height, width}}),
                   type_of("input")},
                  {"peaks", {data_dependent("P"), "Co"}, type_of("input")}},
      .default_options = Options{},
  };
}

ArrayView spec(const Dims& shape) { return ArraySpec(DType::kFloat32, shape); }

Dims convolved(const Dims& input, const Dims& weight, const Options& options = {}) {
  const Operator op{convolution()};
  return Call(op, {spec(input), spec(weight)}, options).outputs()[0].shape;
}

TEST(Schema, SizesAreExpressionsInEachRank) {
  const Options strided{.stride = {2, 3}, .padding = {1, 0}, .groups = 2};
  EXPECT_EQ(convolved({5, 8, 10, 11}, {6, 4, 3, 3}, strided), (Dims{5, 6, 5, 3}));
  EXPECT_EQ(convolved({8, 10, 11}, {6, 4, 3, 3}, strided), (Dims{6, 5, 3}));
}

TEST(Schema, AChoiceMayLeaveASizeToTheData) {
  Schema schema = convolution();
  schema.outputs = {{"taps",
                     {by_choice("groups", {0, product_of("stride"), data_dependent("T")})},
                     type_of("input")}};
  const Operator op{schema};
  const auto taps = [&](int64_t groups) {
    const Options options{.stride = {2, 3}, .groups = groups};
    return Call(op, {spec({groups, 9, 9}), spec({6, 1, 3, 3})}, options).outputs()[0].shape[0];
  };
  EXPECT_EQ(taps(1), 6);
  EXPECT_EQ(taps(2), kUnknownSize);
}

TEST(Schema, ErrorsNameTheSizeThatIsWrong) {
  const auto refuses = [](const Dims& input, const Options& options, const std::string& part) {
    expect_error(Error::Kind::kValue, part, [&] { convolved(input, {6, 4, 3, 3}, options); });
  };
  refuses({7, 9, 9}, {.groups = 2}, "groups = 8, got [7,9,9]");
  refuses({9, 9}, {}, "input must have shape");
  refuses({4, 1, 9}, {}, "output must have no negative size");
  refuses({4, 9, 9}, {.stride = {1, 0}}, "stride must be at least 1, got 0");
  refuses({4, 9, 9}, {.stride = {1, 1, 1}}, "stride must have 2 numbers");
}

TEST(Schema, ABackwardOperatorTakesTheGradientsOfSeveralOutputs) {
  const Operator op{
      backward_of(convolution(), "convolve_backward",
                  {{"input", "grad_input", attribute("input_grad", &Options::input_grad)},
                   {"weight", "grad_weight", attribute("weight_grad", &Options::weight_grad)}},
                  {deterministic<Options>()}, {{"output", "grad"}, {"peaks", "grad_peaks"}})};
  const auto call = [&](const Dims& grad) {
    return Call(op, {spec(grad), spec({40, 6}), spec({4, 9, 9}), spec({6, 4, 3, 3})},
                Options{.weight_grad = false});
  };
  EXPECT_EQ(call({6, 7, 7}).outputs()[0].shape, (Dims{4, 9, 9}));
  EXPECT_EQ(call({6, 7, 7}).outputs()[1].shape, (Dims{0}));
  expect_error(Error::Kind::kValue, "grad must have shape", [&] { call({6, 7, 8}); });

  AnyOptions options = Options{};
  require_determinism(op.schema, options);
  EXPECT_TRUE(options.as<Options>().deterministic);
}

TEST(Schema, OneNumberStandsForAWholeList) {
  const Schema schema = convolution();
  const auto stride_from = [&](const Given& given) {
    AnyOptions options = Options{};
    set_attribute(schema, schema.attributes[0], given, [] { return "that"; }, options);
    return options.as<Options>().stride;
  };
  EXPECT_EQ(stride_from(int64_t{3}), (Dims{3, 3}));
  EXPECT_EQ(stride_from(Dims{2, 1}), (Dims{2, 1}));
  expect_error(Error::Kind::kType, "stride must be an integer or a list of them, got that",
               [&] { stride_from(1.5); });
}

}  // namespace
}  // namespace bevops::testing

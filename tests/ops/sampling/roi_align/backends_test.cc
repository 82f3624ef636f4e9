#include <cmath>
#include <complex>

#include "support/backend_test.h"

namespace bevops::testing {
namespace {

using Box = std::vector<double>;  // rotated if it has six numbers
using Point = std::complex<double>;
using Run = std::vector<Array> (*)(const Call&);

struct Sample {
  int64_t bin;
  double y, x, share;
};

struct Samples {
  std::vector<Sample> inside;
  // Whether rounding could change their number, or take one over the limit beyond the image.
  bool fragile = false;
};

bool is_finite(const Box& box) {
  return std::ranges::all_of(box, [](double value) { return std::isfinite(value); });
}

// Along one side of a box, in order of their bins.
std::vector<double> steps_along(double extent, int64_t bins, int64_t ratio, bool& fragile) {
  const double size = extent / static_cast<double>(bins);
  fragile |= ratio <= 0 && size != std::round(size) && std::abs(size - std::round(size)) < 1e-4;
  std::vector<double> steps(bins *
                            (ratio > 0 ? ratio : std::max(std::lround(std::ceil(size)), 0L)));
  for (double i = 0.5; double& step : steps)
    step = extent * i++ / static_cast<double>(steps.size());
  return steps;
}

Samples samples_of(const Box& box, const Dims& shape, const RoiAlignOptions& options) {
  Samples samples;
  if (!is_finite(box)) return samples;
  const bool rotated = box.size() == 6;
  Point size = Point(box[3], box[4]) * options.spatial_scale;
  Point corner = Point(box[1], box[2]) * options.spatial_scale;
  if (!rotated) size -= corner;
  if (options.aligned) {
    corner -= Point(0.5, 0.5);
  } else {
    size = {std::max(size.real(), 1.0), std::max(size.imag(), 1.0)};
  }
  const Point turn = std::polar(1.0, rotated ? box[5] * (options.clockwise ? 1 : -1) : 0.0);
  if (rotated) corner -= turn * size / 2.0;

  const Dims& bins = options.output_size;
  const auto lines = steps_along(size.imag(), bins[0], options.sampling_ratio, samples.fragile);
  const auto columns = steps_along(size.real(), bins[1], options.sampling_ratio, samples.fragile);
  const int64_t high = std::ssize(lines);
  const int64_t wide = std::ssize(columns);
  for (int64_t i = 0; i < high * wide; ++i) {
    const Point at = corner + (turn * Point(columns[i % wide], lines[i / wide]));
    const double depth =
        std::min({at.real() + 1, at.imag() + 1, static_cast<double>(shape[3]) - at.real(),
                  static_cast<double>(shape[2]) - at.imag()});
    samples.fragile |= std::abs(depth) < 1e-4;
    if (depth < 0 || shape[2] * shape[3] == 0) continue;
    samples.inside.push_back(
        {(i / wide * bins[0] / high * bins[1]) + (i % wide * bins[1] / wide), at.imag(), at.real(),
         static_cast<double>(bins[0] * bins[1]) / static_cast<double>(high * wide)});
  }
  return samples;
}

struct Expected {
  std::vector<double> output, grad_input;
};

Expected naive(const Tensor& grad, const Tensor& input, const Tensor& boxes,
               const RoiAlignOptions& options) {
  const Dims& shape = input.view().shape;
  const int64_t columns = boxes.view().shape[1];
  const int64_t bins = options.output_size[0] * options.output_size[1];
  Expected expected{std::vector<double>(grad.values().size()),
                    std::vector<double>(input.values().size())};
  for (int64_t k = 0; k < boxes.view().shape[0]; ++k) {
    const auto row = std::span(boxes.values()).subspan(k * columns, columns);
    const Box box(row.begin(), row.end());
    if (!is_finite(box))
      std::fill_n(expected.output.begin() + (k * shape[1] * bins), shape[1] * bins, NAN);
    for (const Sample& sample : samples_of(box, shape, options).inside) {
      const double y = std::clamp(sample.y, 0.0, static_cast<double>(shape[2] - 1));
      const double x = std::clamp(sample.x, 0.0, static_cast<double>(shape[3] - 1));
      for (int corner = 0; corner < 4; ++corner) {
        const double line = std::floor(y) + (corner < 2 ? 0 : 1);
        const double column = std::floor(x) + (corner % 2);
        const double weight = sample.share * (1 - std::abs(y - line)) * (1 - std::abs(x - column));
        const int64_t pixel = (std::lround(line) * shape[3]) + std::lround(column);
        for (int64_t channel = 0; weight > 0 && channel < shape[1]; ++channel) {
          const int64_t plane = (std::lround(box[0]) * shape[1]) + channel;
          const int64_t from = (plane * shape[2] * shape[3]) + pixel;
          const int64_t to = (((k * shape[1]) + channel) * bins) + sample.bin;
          expected.output[to] += weight * input[from];
          expected.grad_input[from] += weight * grad[to];
        }
      }
    }
  }
  return expected;
}

Call forward_call(const Tensor& input, const Tensor& boxes, const RoiAlignOptions& options) {
  const bool rotated = boxes.view().shape[1] == 6;
  return (rotated ? roi_align_rotated_call : roi_align_call)(input, boxes, options);
}

Call backward_call(const Tensor& grad, const Tensor& input, const Tensor& boxes,
                   const RoiAlignOptions& options) {
  const bool rotated = boxes.view().shape[1] == 6;
  return (rotated ? roi_align_rotated_backward_call : roi_align_backward_call)(grad, input, boxes,
                                                                               options);
}

// Each test's boxes come from `next`, which is asked again for any that is fragile.
struct Scene {
  Tensor boxes(DType dtype, int64_t count, int64_t columns,
               const std::function<Box()>& next) const {
    std::vector<double> numbers;
    while (std::ssize(numbers) < count * columns) {
      Box box = next();
      box.resize(columns);
      for (double& value : box) value = round_to(dtype, value);
      if (!samples_of(box, input.view().shape, options).fragile)
        numbers.insert(numbers.end(), box.begin(), box.end());
    }
    auto number = numbers.begin();
    return {dtype,  {count, columns},   [&] { return *number++; }, Layout::kScrambled,
            random, input.view().device};
  }

  void expect_naive_results(Run run, const Tensor& boxes, double largest_grad = 1) const {
    const Tensor grad(
        input.view().dtype,
        {boxes.view().shape[0], input.view().shape[1], options.output_size[0],
         options.output_size[1]},
        [&] { return random.real(-largest_grad, largest_grad); },
        random.pick({Layout::kRowMajor, Layout::kChannelsLast, Layout::kScrambled}), random,
        input.view().device);
    const Expected expected = naive(grad, input, boxes, options);
    EXPECT_TRUE(is_close(run(forward_call(input, boxes, options))[0], expected.output));
    EXPECT_TRUE(is_close(run(backward_call(grad, input, boxes, options))[0], expected.grad_input));
  }

  Random& random;
  Tensor input;
  RoiAlignOptions options;
};

// Many are inside out or partly outside, and angles go beyond a whole turn.
Box any_box(Random& random, int64_t images, double side) {
  Box box{random.whole(0, images - 1), random.real(-3, side),     random.real(-3, side),
          random.real(-3, side + 3),   random.real(-3, side + 3), random.real(-8, 8)};
  if (random.one_in(12)) box[random.integer(1, 5)] = random.pick<double>({NAN, HUGE_VAL});
  return box;
}

TEST_P(Backends, RoiAlignMatchesANaiveOne) {
  for_seeds(on_cuda() ? 24 : 50, [&] {
    const int64_t side = on_cuda() ? 5 : 10;
    const Dims shape{random.integer(1, 2), random.channels(), random.integer(1, side),
                     random.integer(1, side)};
    const Scene scene{random,
                      uniform(random.float_type(), shape, -1, 1),
                      {{random.integer(1, 3), random.integer(1, 4)},
                       random.pick({1.0, 1.0, 0.5, 0.3}),
                       random.pick({-1, 0, 1, 2, 3}),
                       random.flip(),
                       random.flip()}};
    const double reach = static_cast<double>(side) / scene.options.spatial_scale;
    scene.expect_naive_results(
        run, scene.boxes(random.float_type(), random.pick({0, 1, 4, 7}), random.integer(5, 6),
                         [&] { return any_box(random, shape[0], reach); }));
  });
}

// More boxes than a warp tests at once, more channels than a block has, more bins than a batch has,
// an image that few boxes barely touch, and empty sizes.
TEST_P(Backends, RoiAlignTakesLargeAndEmptySizesInBothMemoryFormats) {
  struct Case {
    Dims shape, bins;
    int64_t boxes;
  };
  const int64_t side = on_cuda() ? 12 : 50;
  for (const Layout layout : {Layout::kRowMajor, Layout::kChannelsLast}) {
    for (const Case& sizes : {Case{{2, 4, 3, 4}, {1, 2}, 90}, Case{{1, 272, 2, 3}, {2, 1}, 2},
                              Case{{1, 4, 4, 4}, {17, 18}, 2}, Case{{1, 3, side, side}, {2, 2}, 2},
                              Case{{2, 0, 3, 3}, {2, 2}, 3}, Case{{2, 4, 0, 3}, {2, 2}, 3},
                              Case{{0, 4, 3, 3}, {2, 2}, 0}}) {
      SCOPED_TRACE(to_string(sizes.shape));
      const Scene scene{random, uniform(DType::kFloat32, sizes.shape, -1, 1, layout), {sizes.bins}};
      scene.expect_naive_results(run,
                                 scene.boxes(DType::kFloat32, sizes.boxes, random.integer(5, 6),
                                             [&] { return any_box(random, sizes.shape[0], 4); }));
    }
  }
}

// Only a window of each bin's samples is taken, and a bin has more taps than are listed at once.
TEST_P(Backends, RoiAlignTakesBoxesFarLargerThanTheImage) {
  const int64_t side = on_cuda() ? 7 : 24;
  for_seeds(6, [&] {
    const Scene scene{random,
                      uniform(DType::kFloat64, {1, 2, side, side - 2}, -99, 99),
                      {.output_size = {random.integer(1, 2), random.integer(1, 2)},
                       .sampling_ratio = random.pick({0, 0, 40}),
                       .aligned = true}};
    const int64_t columns = random.integer(5, 6);
    const auto far = [&] { return random.real(2, 5) * static_cast<double>(side); };
    const Tensor boxes = scene.boxes(DType::kFloat64, 1, columns, [&]() -> Box {
      if (columns == 5) return {0, -far(), -far(), far(), far()};
      return {0, far() / 3, far() / -5, 2 * far(), 2 * far(), random.real(-8, 8)};
    });
    scene.expect_naive_results(run, boxes, 99);
  });
}

// All but a few of their samples count as 0, and must cost nothing.
TEST_P(Backends, RoiAlignOfHugeBoxesIsNearlyZero) {
  const Tensor input = uniform(DType::kFloat32, {1, 2, 4, 5}, 1, 2);
  const Tensor grad = uniform(DType::kFloat32, {1, 2, 2, 2}, 1, 2);
  const RoiAlignOptions options{.output_size = {2, 2}};
  for (const double size : {1e6, 1e12, 1e30}) {
    for (const Box& box : {Box{0, -size, -size, size, size}, Box{0, 1, 1, size, size, 0.5}}) {
      auto number = box.begin();
      const Tensor boxes = tensor(DType::kFloat32, {1, std::ssize(box)}, [&] { return *number++; });
      EXPECT_TRUE(is_close(run(forward_call(input, boxes, options))[0], std::vector<double>(8)));
      EXPECT_TRUE(
          is_close(run(backward_call(grad, input, boxes, options))[0], std::vector<double>(40)));
    }
  }
}

// The samples lie at -1.5, -1, ... 3.5 of a side of 3.
TEST_P(Backends, RoiAlignMovesSamplesExactlyAPixelOutsideToTheEdge) {
  const Scene scene{random,
                    uniform(DType::kFloat32, {1, 1, 3, 3}, 1, 2),
                    {.output_size = {11, 11}, .sampling_ratio = 1}};
  for (const Box& box : {Box{0, -1.75, -1.75, 3.75, 3.75}, Box{0, 1, 1, 5.5, 5.5, 0}}) {
    auto number = box.begin();
    const Tensor boxes = tensor(DType::kFloat32, {1, std::ssize(box)}, [&] { return *number++; });
    const std::vector<double> found =
        values_of(run(forward_call(scene.input, boxes, scene.options))[0]);
    EXPECT_THAT((std::array{found[11], found[12], found[108], found[109]}),
                ::testing::ElementsAre(0, scene.input[0], scene.input[8], 0));
    scene.expect_naive_results(run, boxes);
  }
}

TEST(RoiAlign, TakesTheLargestOutputSizeForNoBoxes) {
  const Array output =
      roi_align(ArraySpec(DType::kFloat32, {0, 1, 1, 1}), ArraySpec(DType::kFloat32, {0, 5}),
                {.output_size = {1, INT64_MAX}});
  EXPECT_TRUE(output.spec.shape == (Dims{0, 1, 1, INT64_MAX}));
}

TEST_P(Backends, RoiAlignRefusesAnImagePastTheEnd) {
  const Tensor input = uniform(DType::kFloat32, {2, 1, 3, 3}, 0, 1);
  const Tensor boxes = tensor(DType::kFloat32, {1, 5}, [] { return 2; });
  EXPECT_THAT([&] { run(roi_align_call(input, boxes, {.output_size = {1, 1}})); },
              ::testing::ThrowsMessage<Error>(::testing::HasSubstr("must begin with the index")));
}

}  // namespace
}  // namespace bevops::testing

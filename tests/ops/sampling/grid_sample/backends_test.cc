#include <cmath>

#include "support/backend_test.h"

namespace bevops::testing {
namespace {

struct Tap {
  int64_t pixel;
  double weight;
  double slope;  // of the weight, by the grid coordinate
};

// Reflects by bouncing off each end in turn, and clamps. `sign` follows the position's derivative.
double pad(double position, int64_t size, const GridSampleOptions& options, double& sign) {
  if (options.padding_mode == Padding::kZeros) return position;
  const auto last = static_cast<double>(size - 1);
  const double low = options.align_corners ? 0 : -0.5;
  const double high = last - low;
  while (options.padding_mode == Padding::kReflection && high > low &&
         (position < low || position > high)) {
    position = (2 * (position < low ? low : high)) - position;
    sign = -sign;
  }
  if (position <= 0 || position >= last) sign = 0;
  return std::clamp(position, 0.0, last);
}

std::vector<Tap> taps_along(double coordinate, int64_t size, const GridSampleOptions& options) {
  double rate = static_cast<double>(options.align_corners ? size - 1 : size) / 2;
  double position = ((coordinate + 1) * rate) - (options.align_corners ? 0 : 0.5);
  std::vector<Tap> taps;
  if (options.mode == Interpolation::kBicubic) {
    for (int step = -1; step <= 2; ++step) {
      const double pixel = std::floor(position) + step;
      const double d = std::abs(position - pixel);
      const double weight =
          d <= 1 ? (1.25 * d * d * d) - (2.25 * d * d) + 1 : -0.75 * (d - 1) * (d - 2) * (d - 2);
      const double slope = d <= 1 ? (3.75 * d * d) - (4.5 * d) : -0.75 * (d - 2) * ((3 * d) - 4);
      double ignored = 0;
      taps.push_back({std::lround(pad(pixel, size, options, ignored)), weight,
                      slope * (step <= 0 ? rate : -rate)});
    }
  } else {
    position = pad(position, size, options, rate);
    const double left = std::floor(position);
    taps = {{std::lround(left), 1 - (position - left), -rate},
            {std::lround(left) + 1, position - left, rate}};
    if (options.mode == Interpolation::kNearest) taps = {{std::lrint(position), 1, 0}};
  }
  std::erase_if(taps, [size](const Tap& tap) { return tap.pixel < 0 || tap.pixel >= size; });
  return taps;
}

struct Expected {
  std::vector<double> output, grad_input, grad_grid;
};

// A tap of the whole image or volume.
struct Corner {
  int64_t pixel = 0;
  double weight = 1;
  std::array<double, 3> slopes{1, 1, 1};  // by x, y and z
};

std::vector<Corner> corners_of(const Tensor& grid, int64_t point, const Dims& shape,
                               const GridSampleOptions& options) {
  const int axes = shape.size() - 2;
  std::vector<Corner> corners(1);
  for (int axis = axes - 1; axis >= 0; --axis) {
    const int64_t size = shape[shape.size() - 1 - axis];
    std::vector<Corner> further;
    for (const Tap& tap : taps_along(grid[(axes * point) + axis], size, options)) {
      for (Corner corner : corners) {
        corner.pixel = (corner.pixel * size) + tap.pixel;
        corner.weight *= tap.weight;
        for (int i = 0; i < axes; ++i) corner.slopes.at(i) *= i == axis ? tap.slope : tap.weight;
        further.push_back(corner);
      }
    }
    corners = further;
  }
  return corners;
}

Expected naive(const Tensor& grad, const Tensor& input, const Tensor& grid,
               const GridSampleOptions& options) {
  const Dims& shape = input.view().shape;
  const int axes = shape.size() - 2;
  const int64_t samples = grad.view().elements() / shape[0] / shape[1];
  const int64_t pixels = input.view().elements() / shape[0] / shape[1];
  Expected expected{std::vector<double>(grad.values().size()),
                    std::vector<double>(input.values().size()),
                    std::vector<double>(grid.values().size())};
  for (int64_t point = 0; point < shape[0] * samples; ++point) {
    for (const Corner& corner : corners_of(grid, point, shape, options)) {
      double product = 0;
      for (int64_t channel = 0; channel < shape[1]; ++channel) {
        const int64_t plane = (point / samples * shape[1]) + channel;
        const int64_t from = (plane * pixels) + corner.pixel;
        const int64_t to = (plane * samples) + (point % samples);
        expected.output[to] += corner.weight * input[from];
        expected.grad_input[from] += corner.weight * grad[to];
        product += input[from] * grad[to];
      }
      for (int i = 0; i < axes; ++i)
        expected.grad_grid[(axes * point) + i] += corner.slopes.at(i) * product;
    }
  }
  return expected;
}

template <class Run>
void expect_naive_results(Run run, const Tensor& grad, const Tensor& input, const Tensor& grid,
                          const GridSampleOptions& options) {
  const Expected expected = naive(grad, input, grid, options);
  EXPECT_TRUE(is_close(run(grid_sample_call(input, grid, options))[0], expected.output));
  const std::vector<Array> gradients = run(grid_sample_backward_call(grad, input, grid, options));
  EXPECT_TRUE(
      is_close(gradients[0], options.input_grad ? expected.grad_input : std::vector<double>()));
  EXPECT_TRUE(
      is_close(gradients[1], options.grid_grad ? expected.grad_grid : std::vector<double>()));
}

// No type rounds these, so every back end reads the same pixels.
double exact_coordinate(Random& random) {
  return static_cast<double>(random.integer(-200, 200)) / 128;
}

GridSampleOptions any_options(Random& random) {
  return {.mode = static_cast<Interpolation>(random.integer(0, 2)),
          .padding_mode = static_cast<Padding>(random.integer(0, 2)),
          .align_corners = random.flip(),
          .input_grad = random.integer(0, 4) > 0,
          .grid_grad = random.integer(0, 4) > 0,
          .deterministic = random.integer(0, 3) == 0};
}

TEST_P(Backends, GridSampleMatchesANaiveOne) {
  for_seeds(120, [&] {
    const int64_t side = on_cuda() ? 5 : 20;
    const Dims shape{random.integer(1, 2), random.channels(), random.integer(1, 12),
                     random.integer(1, 12)};
    const Dims size{random.integer(0, side), random.integer(1, side)};
    const DType dtype = random.float_type();
    const Tensor input = uniform(dtype, shape, -1, 1);
    const Tensor grad = uniform(dtype, {shape[0], shape[1], size[0], size[1]}, -1, 1);
    const Tensor grid = tensor(random.float_type(), {shape[0], size[0], size[1], 2},
                               [&] { return exact_coordinate(random); });
    expect_naive_results(run, grad, input, grid, any_options(random));
  });
}

TEST_P(Backends, GridSampleOfVolumesMatchesANaiveOne) {
  for_seeds(36, [&] {
    const int64_t side = on_cuda() ? 3 : 7;
    const Dims shape{random.integer(1, 2), random.channels(), random.integer(1, 5),
                     random.integer(1, 5), random.integer(1, 5)};
    const Dims size{random.integer(0, side), random.integer(1, side), random.integer(1, side)};
    const DType dtype = random.float_type();
    const Tensor input = uniform(dtype, shape, -1, 1);
    const Tensor grad = uniform(dtype, {shape[0], shape[1], size[0], size[1], size[2]}, -1, 1);
    const Tensor grid = tensor(random.float_type(), {shape[0], size[0], size[1], size[2], 3},
                               [&] { return exact_coordinate(random); });
    GridSampleOptions options = any_options(random);
    if (options.mode == Interpolation::kBicubic) options.mode = Interpolation::kBilinear;
    expect_naive_results(run, grad, input, grid, options);
  });
}

TEST_P(Backends, GridSampleSharesLargeCallsBetweenWorkers) {
  const int64_t side = on_cuda() ? 24 : 100;
  for (const Layout layout : {Layout::kRowMajor, Layout::kChannelsLast}) {
    for (const Dims& shape : {Dims{1, 3, 50, 50}, Dims{1, 36, 3, 3}, Dims{1, 32, 4 * side, side}}) {
      const Tensor input = uniform(DType::kFloat32, shape, -1, 1, layout);
      const Tensor grad = uniform(DType::kFloat32, {1, shape[1], side, side}, -1, 1, layout);
      const Tensor grid =
          tensor(DType::kFloat32, {1, side, side, 2}, [&] { return exact_coordinate(random); });
      expect_naive_results(run, grad, input, grid, {});
    }
  }
}

TEST_P(Backends, GridSampleTakesManyWideSamples) {
  const Tensor input = uniform(DType::kFloat32, {1, 100, 3, 3}, -1, 1, Layout::kChannelsLast);
  const Tensor grad = uniform(DType::kFloat32, {1, 100, 1, 779}, -1, 1, Layout::kChannelsLast);
  const Tensor grid =
      tensor(DType::kFloat32, {1, 1, 779, 2}, [&] { return exact_coordinate(random); });
  expect_naive_results(run, grad, input, grid, {});
}

TEST_P(Backends, GridSampleKeepsNonFiniteCoordinatesLocal) {
  for_seeds(30, [&] {
    GridSampleOptions options = any_options(random);
    options.input_grad = true;
    const int64_t axes = options.mode != Interpolation::kBicubic && random.flip() ? 3 : 2;
    Dims shape{1, 4, 3, 5};
    Dims results{1, 4, 1, 40};
    Dims points{1, 1, 40};
    if (axes == 3) {
      shape.push_back(2);
      results.push_back(1);
      points.push_back(1);
    }
    points.push_back(axes);
    const Tensor input = uniform(DType::kFloat32, shape, -1, 1);
    const Tensor grad = uniform(DType::kFloat32, results, -1, 1);
    const Tensor grid = tensor(DType::kFloat32, points, [&] {
      return random.pick<double>({NAN, HUGE_VAL, -HUGE_VAL, 3e38, -3e9, 0.3});
    });
    const std::vector<double> output = values_of(run(grid_sample_call(input, grid, options))[0]);
    for (int64_t i = 0; i < std::ssize(output); ++i) {
      const auto point = std::span(grid.values()).subspan(axes * (i % 40), axes);
      EXPECT_EQ(!std::isfinite(output[i]),
                std::ranges::any_of(point, [](double value) { return std::isnan(value); }));
    }
    for (const double value :
         values_of(run(grid_sample_backward_call(grad, input, grid, options))[0]))
      EXPECT_TRUE(std::isfinite(value));
  });
}

TEST_P(Backends, GridSampleReadsNoFurtherThanTheLastChannel) {
  const Tensor image = uniform(DType::kFloat32, {1, 17, 1, 1}, -1, 1, Layout::kRowMajor);
  const Tensor grid = tensor(DType::kFloat32, {1, 1, 2, 2}, [] { return 0; });
  std::vector<double> twice;
  for (const double value : image.values()) twice.insert(twice.end(), 2, value);
  EXPECT_TRUE(is_close(run(grid_sample_call(image, grid))[0], twice));
}

}  // namespace
}  // namespace bevops::testing

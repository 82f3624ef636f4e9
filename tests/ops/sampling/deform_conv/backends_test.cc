#include <cmath>

#include "support/backend_test.h"

namespace bevops::testing {
namespace {

struct Sizes {
  int64_t images = 1;
  int64_t channels = 1;
  int64_t outputs = 1;
  int64_t groups = 1;
  int64_t offset_groups = 1;
  Dims image{5, 6};
  Dims kernel{3, 3};
};

struct Layer {
  DeformConvInputs inputs() const {
    return {input, offset, weight, has_bias ? std::optional(bias.view()) : std::nullopt,
            has_mask ? std::optional(mask.view()) : std::nullopt};
  }

  Sizes sizes;
  DeformConvOptions options;
  Tensor input, offset, weight, bias, mask, grad;
  bool has_bias, has_mask;
};

// One tap of one channel of one output pixel at a time.
class Naive {
 public:
  explicit Naive(const Layer& layer)
      : output(layer.grad.values().size()),
        grad_input(layer.input.values().size()),
        grad_offset(layer.offset.values().size()),
        grad_weight(layer.weight.values().size()),
        grad_bias(layer.sizes.outputs),
        grad_mask(layer.mask.values().size()),
        layer_(layer),
        sizes_(layer.sizes),
        taps_(sizes_.kernel[0] * sizes_.kernel[1]),
        width_(layer.grad.view().shape[3]),
        pixels_(layer.grad.view().shape[2] * width_) {
    for (int64_t i = 0; i < std::ssize(output); ++i) {
      const int64_t channel = i / pixels_ % sizes_.outputs;
      output[i] = layer.has_bias ? layer.bias[channel] : 0;
      grad_bias[channel] += layer.grad[i];
    }
    for (int64_t plane = 0; plane < sizes_.images * sizes_.channels; ++plane) {
      for (int64_t i = 0; i < taps_ * pixels_; ++i) add_sample(plane, i / pixels_, i % pixels_);
    }
  }

  std::vector<double> output, grad_input, grad_offset, grad_weight, grad_bias, grad_mask;

 private:
  double position(int axis, int64_t place, int64_t tap, int64_t offset) const {
    const DeformConvOptions& options = layer_.options;
    const int64_t plain =
        (place * options.stride[axis]) - options.padding[axis] + (tap * options.dilation[axis]);
    return static_cast<double>(plain) + layer_.offset[offset];
  }

  // Multiplies a sample by its weights, and returns its gradient.
  double convolve(int64_t plane, int64_t tap, int64_t pixel, double sample) {
    const int64_t channel = plane % sizes_.channels;
    const int64_t reads = sizes_.channels / sizes_.groups;
    const int64_t writes = sizes_.outputs / sizes_.groups;
    double grad = 0;
    for (int64_t out = channel / reads * writes; out < ((channel / reads) + 1) * writes; ++out) {
      const int64_t weight = (((out * reads) + (channel % reads)) * taps_) + tap;
      const int64_t to = (((plane / sizes_.channels * sizes_.outputs) + out) * pixels_) + pixel;
      output[to] += layer_.weight[weight] * sample;
      grad_weight[weight] += layer_.grad[to] * sample;
      grad += layer_.grad[to] * layer_.weight[weight];
    }
    return grad;
  }

  void add_sample(int64_t plane, int64_t tap, int64_t pixel) {
    const int64_t row = (plane / (sizes_.channels / sizes_.offset_groups) * taps_) + tap;
    const int64_t of_mask = (row * pixels_) + pixel;
    const int64_t of_y = (2 * row * pixels_) + pixel;
    const double y = position(0, pixel / width_, tap / sizes_.kernel[1], of_y);
    const double x = position(1, pixel % width_, tap % sizes_.kernel[1], of_y + pixels_);
    const double mask = layer_.has_mask ? layer_.mask[of_mask] : 1;
    const double grad = convolve(plane, tap, pixel, std::isnan(y) || std::isnan(x) ? NAN : 0);
    double sample = 0;
    for (int corner = 0; corner < 4; ++corner) {
      const double line = std::floor(y) + (corner < 2 ? 0 : 1);
      const double column = std::floor(x) + (corner % 2);
      const bool inside = line >= 0 && line < static_cast<double>(sizes_.image[0]) && column >= 0 &&
                          column < static_cast<double>(sizes_.image[1]);
      if (!inside) continue;
      const int64_t from =
          (((plane * sizes_.image[0]) + std::lround(line)) * sizes_.image[1]) + std::lround(column);
      const double along_y = 1 - std::abs(y - line);
      const double along_x = 1 - std::abs(x - column);
      const double value = layer_.input[from];
      sample += along_y * along_x * value;
      grad_input[from] += grad * mask * along_y * along_x;
      grad_offset[of_y] += grad * mask * value * (line > y ? along_x : -along_x);
      grad_offset[of_y + pixels_] += grad * mask * value * (column > x ? along_y : -along_y);
    }
    grad_mask[of_mask] += grad * sample;
    convolve(plane, tap, pixel, mask * sample);
  }

  const Layer& layer_;
  Sizes sizes_;
  int64_t taps_, width_, pixels_;
};

using Draw = std::function<Tensor(DType, const Dims&, const std::function<double()>&)>;

// Offsets are quarters, so every back end reads the same pixels, and many land on whole ones.
Layer draw_layer(Random& random, const Draw& draw, const Sizes& sizes,
                 const DeformConvOptions& options, DType dtype, bool hostile = false) {
  const auto per_output = [&](int64_t channels) {
    Dims shape{sizes.images, channels};
    for (const int axis : {0, 1}) {
      const int64_t reach = (options.dilation[axis] * (sizes.kernel[axis] - 1)) + 1;
      const int64_t spare = sizes.image[axis] + (2 * options.padding[axis]) - reach;
      shape.push_back(spare < 0 ? 0 : (spare / options.stride[axis]) + 1);
    }
    return shape;
  };
  const auto plain = [&](const Dims& shape) {
    return draw(random.one_in(5) ? random.float_type() : dtype, shape,
                [&] { return random.real(-1, 1); });
  };
  const auto offset = [&] {
    if (hostile && random.one_in(40)) return random.pick<double>({NAN, HUGE_VAL, -HUGE_VAL, 3e38});
    return random.whole(-10, 10) / 4;
  };
  const int64_t taps = sizes.offset_groups * sizes.kernel[0] * sizes.kernel[1];
  return {sizes,
          options,
          plain({sizes.images, sizes.channels, sizes.image[0], sizes.image[1]}),
          draw(dtype, per_output(2 * taps), offset),
          plain({sizes.outputs, sizes.channels / sizes.groups, sizes.kernel[0], sizes.kernel[1]}),
          plain({sizes.outputs}),
          plain(per_output(taps)),
          plain(per_output(sizes.outputs)),
          random.flip(),
          random.flip()};
}

void expect_naive_results(std::vector<Array> (*run)(const Call&), const Layer& layer) {
  const Naive naive(layer);
  const DeformConvOptions& options = layer.options;
  EXPECT_TRUE(is_close(run(deform_conv2d_call(layer.inputs(), options))[0], naive.output));
  const std::vector<Array> found =
      run(deform_conv2d_backward_call(layer.grad, layer.inputs(), options));
  const std::vector<double> none;
  EXPECT_TRUE(is_close(found[0], options.input_grad ? naive.grad_input : none));
  EXPECT_TRUE(is_close(found[1], options.offset_grad ? naive.grad_offset : none));
  EXPECT_TRUE(is_close(found[2], options.weight_grad ? naive.grad_weight : none));
  EXPECT_TRUE(is_close(found[3], options.bias_grad ? naive.grad_bias : none));
  EXPECT_TRUE(is_close(found[4], options.mask_grad ? naive.grad_mask : none));
}

TEST_P(Backends, DeformConvMatchesANaiveOne) {
  const Draw draw = [&](DType dtype, const Dims& shape, const std::function<double()>& next) {
    return tensor(dtype, shape, next);
  };
  for_seeds(on_cuda() ? 14 : 30, [&] {
    const auto pair = [&](int64_t low, int64_t high) {
      return Dims{random.integer(low, high), random.integer(low, high)};
    };
    const auto wanted = [&] { return !random.one_in(4); };
    const DeformConvOptions options{pair(1, 2), pair(0, 2), pair(1, 2), wanted(),     wanted(),
                                    wanted(),   wanted(),   wanted(),   random.flip()};
    // Two groups beside three offset groups begin and end inside each other.
    const int64_t groups = random.pick({1, 1, 2, 3});
    const int64_t offset_groups = random.pick({1, 2, 3});
    const Sizes sizes{random.integer(1, 2),
                      groups * offset_groups * random.pick({1, 2, 4, 5}),
                      groups * random.pick({1, 3, 17}),
                      groups,
                      offset_groups,
                      pair(5, 7),
                      pair(1, on_cuda() ? 2 : 3)};
    expect_naive_results(run, draw_layer(random, draw, sizes, options, random.float_type()));
  });
}

// Several tiles of pixels, of input channels and of output channels, and several parts of sums.
TEST_P(Backends, DeformConvTakesManyTilesInBothMemoryFormats) {
  for (const Layout layout : {Layout::kRowMajor, Layout::kChannelsLast}) {
    const Draw draw = [&](DType dtype, const Dims& shape, const std::function<double()>& next) {
      return tensor(dtype, shape, next, layout);
    };
    for (const Sizes& sizes :
         {Sizes{2, 4, 3, 1, 1, {14, 15}, {2, 1}}, Sizes{1, 80, 70, 1, 1, {3, 3}, {1, 2}},
          Sizes{1, 96, 4, 2, 3, {3, 4}, {1, 1}}, Sizes{1, 288, 2, 1, 1, {2, 2}, {1, 1}}}) {
      SCOPED_TRACE(sizes.channels);
      const DeformConvOptions options{.deterministic = layout == Layout::kRowMajor};
      expect_naive_results(run, draw_layer(random, draw, sizes, options, DType::kFloat32));
    }
  }
}

TEST_P(Backends, DeformConvTakesEmptySizes) {
  const Draw draw = [&](DType dtype, const Dims& shape, const std::function<double()>& next) {
    return tensor(dtype, shape, next);
  };
  int turn = 0;
  for (const Sizes& sizes : {Sizes{.images = 0}, Sizes{.channels = 0}, Sizes{.outputs = 0},
                             Sizes{.image = {0, 4}, .kernel = {2, 2}}, Sizes{.image = {4, 0}}}) {
    SCOPED_TRACE(turn++);
    const DeformConvOptions options{.padding = {1, 1}, .deterministic = random.flip()};
    expect_naive_results(run, draw_layer(random, draw, sizes, options, DType::kFloat32));
  }
}

TEST_P(Backends, DeformConvKeepsNonFiniteOffsetsLocal) {
  const Draw draw = [&](DType dtype, const Dims& shape, const std::function<double()>& next) {
    return tensor(dtype, shape, next);
  };
  for_seeds(3, [&] {
    const DeformConvOptions options{
        .offset_grad = false, .mask_grad = false, .deterministic = random.flip()};
    const Layer layer =
        draw_layer(random, draw, {1, 12, 4, 2, 3, {6, 7}, {2, 2}}, options, DType::kFloat32, true);
    expect_naive_results(run, layer);
  });
}

}  // namespace
}  // namespace bevops::testing

#include <cmath>

#include "support/backend_test.h"

namespace bevops::testing {
namespace {

struct Pyramid {
  Pyramid(Random& random, int64_t levels) {
    for (int64_t level = 0; level < levels; ++level) {
      sides.insert(sides.end(), {random.integer(1, 6), random.integer(1, 6)});
      starts.push_back(keys);
      keys += sides[2 * level] * sides[(2 * level) + 1];
    }
  }

  std::vector<int64_t> sides, starts;
  int64_t keys = 0;
};

// Where one channel of one point is found in each flat array.
struct Term {
  int64_t level, location, weight, output;
  int64_t feature;  // at key 0
};

class Naive {
 public:
  Naive(const Pyramid& pyramid, const Tensor& grad, const Tensor& features, const Tensor& locations,
        const Tensor& weights)
      : pyramid_(pyramid),
        grad_(grad),
        features_(features),
        locations_(locations),
        weights_(weights),
        output_(grad.values().size()),
        grads_{std::vector<double>(features.values().size()),
               std::vector<double>(locations.values().size()),
               std::vector<double>(weights.values().size())} {}

  void add(const Term& term) {
    const int64_t height = pyramid_.sides[2 * term.level];
    const int64_t width = pyramid_.sides[(2 * term.level) + 1];
    const double x = (locations_[2 * term.location] * static_cast<double>(width)) - 0.5;
    const double y = (locations_[(2 * term.location) + 1] * static_cast<double>(height)) - 0.5;
    if (std::isnan(x) || std::isnan(y)) {
      output_[term.output] = grads_[2][term.weight] = NAN;
      grads_[1][2 * term.location] = grads_[1][(2 * term.location) + 1] = NAN;
      return;
    }
    for (int64_t pixel = 0; pixel < height * width; ++pixel) {
      const int64_t line = pixel / width;
      const double dx = x - static_cast<double>(pixel % width);
      const double dy = y - static_cast<double>(line);
      if (dx < -1 || dx >= 1 || dy < -1 || dy >= 1) continue;
      const int64_t from =
          term.feature + ((pyramid_.starts[term.level] + pixel) * grad_.view().shape[2]);
      const double weight = weights_[term.weight];
      const double share_x = 1 - std::abs(dx);
      const double share_y = 1 - std::abs(dy);
      const double product = features_[from] * grad_[term.output];
      output_[term.output] += weight * share_x * share_y * features_[from];
      grads_[0][from] += weight * share_x * share_y * grad_[term.output];
      grads_[1][2 * term.location] +=
          weight * static_cast<double>(dx < 0 ? width : -width) * share_y * product;
      grads_[1][(2 * term.location) + 1] +=
          weight * static_cast<double>(dy < 0 ? height : -height) * share_x * product;
      grads_[2][term.weight] += share_x * share_y * product;
    }
  }

  void expect(const Array& output, const std::vector<Array>& grads,
              const DeformableBackwardOptions& options) const {
    EXPECT_TRUE(is_close(output, output_));
    const std::array wanted{options.features_grad, options.locations_grad, options.weights_grad};
    for (size_t i = 0; i < wanted.size(); ++i) {
      EXPECT_TRUE(is_close(grads[i], wanted[i] ? grads_[i] : std::vector<double>()))
          << "gradient " << i;
    }
  }

 private:
  const Pyramid& pyramid_;
  const Tensor &grad_, &features_, &locations_, &weights_;
  std::vector<double> output_;
  std::array<std::vector<double>, 3> grads_;
};

// Sixty-fourths, so that every type agrees on which side of a pixel they lie.
double draw_location(Random& random) {
  if (random.integer(0, 300) == 0) return random.pick<double>({NAN, INFINITY, -1e30});
  return static_cast<double>(random.integer(-16, 80)) / 64;
}

DeformableBackwardOptions draw_options(Random& random) {
  return {random.integer(0, 4) > 0, random.integer(0, 4) > 0, random.integer(0, 4) > 0,
          random.integer(0, 3) == 0};
}

TEST_P(Backends, DeformableAttentionMatchesANaiveOne) {
  for_seeds(on_cuda() ? 25 : 50, [&] {
    const Dims size{random.integer(1, 2), random.pick({0, 1, 3, on_cuda() ? 2 : 70}),
                    random.integer(1, 3), random.integer(0, 3), random.integer(1, 5)};
    const Pyramid pyramid(random, size[3]);
    const DType dtype = random.float_type();
    const int64_t channels = random.channels();
    const Tensor value = uniform(dtype, {size[0], pyramid.keys, size[2], channels}, -1, 1);
    const Tensor shapes = metadata({size[3], 2}, pyramid.sides);
    const Tensor starts = metadata({size[3]}, pyramid.starts);
    const Tensor locations = tensor(random.flip() ? dtype : random.float_type(),
                                    {size[0], size[1], size[2], size[3], size[4], 2},
                                    [&] { return draw_location(random); });
    const Tensor weights = uniform(random.flip() ? dtype : random.float_type(), size, -1, 1);
    const Tensor grad = uniform(dtype, {size[0], size[1], size[2] * channels}, -1, 1);

    Naive naive(pyramid, grad, value, locations, weights);
    for (int64_t point = 0; point < std::ssize(weights.values()); ++point) {
      const int64_t sum = point / size[4] / size[3];
      const int64_t head = (sum / size[2] / size[1] * pyramid.keys * size[2]) + (sum % size[2]);
      for (int64_t channel = 0; channel < channels; ++channel) {
        naive.add({point / size[4] % size[3], point, point, (sum * channels) + channel,
                   (head * channels) + channel});
      }
    }
    const AttentionInputs inputs{value, shapes, starts, locations, weights};
    const DeformableBackwardOptions options = draw_options(random);
    naive.expect(run(ms_deform_attn_call(inputs))[0],
                 run(ms_deform_attn_backward_call(grad, inputs, options)), options);
  });
}

TEST_P(Backends, DeformableAggregationMatchesANaiveOne) {
  for_seeds(on_cuda() ? 25 : 50, [&] {
    const Dims size{random.integer(1, 2), random.pick({0, 1, 3, on_cuda() ? 2 : 70}),
                    random.integer(1, 3), random.integer(1, 3),
                    random.integer(0, 3), random.integer(1, 3)};
    const Pyramid pyramid(random, size[3] * size[4]);
    const DType dtype = random.float_type();
    const int64_t channels = size[5] * random.channels();
    const Tensor features = uniform(dtype, {size[0], pyramid.keys, channels}, -1, 1);
    const Tensor shapes = metadata({size[3], size[4], 2}, pyramid.sides);
    const Tensor starts = metadata({size[3], size[4]}, pyramid.starts);
    const Tensor locations =
        tensor(random.flip() ? dtype : random.float_type(), {size[0], size[1], size[2], size[3], 2},
               [&] { return draw_location(random); });
    const Tensor weights = uniform(random.flip() ? dtype : random.float_type(), size, -1, 1);
    const Tensor grad = uniform(dtype, {size[0], size[1], channels}, -1, 1);

    Naive naive(pyramid, grad, features, locations, weights);
    for (int64_t point = 0; point * size[5] < std::ssize(weights.values()); ++point) {
      const int64_t location = point / size[4];
      const int64_t anchor = location / size[3] / size[2];
      const double x = locations[2 * location];
      const double y = locations[(2 * location) + 1];
      if (!std::isnan(x) && !std::isnan(y) && (x <= 0 || x >= 1 || y <= 0 || y >= 1)) continue;
      for (int64_t channel = 0; channel < channels; ++channel) {
        naive.add({point % (size[3] * size[4]), location,
                   (point * size[5]) + (channel * size[5] / channels),
                   (anchor * channels) + channel,
                   (anchor / size[1] * pyramid.keys * channels) + channel});
      }
    }
    const AggregationInputs inputs{features, shapes, starts, locations, weights};
    const DeformableBackwardOptions options = draw_options(random);
    naive.expect(run(deformable_aggregation_call(inputs))[0],
                 run(deformable_aggregation_backward_call(grad, inputs, options)), options);
  });
}

}  // namespace
}  // namespace bevops::testing

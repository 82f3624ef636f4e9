#include "bevops/segments.h"

#include <numeric>

#include "workload.h"

namespace bevops::bench {
namespace {

// Six cameras of 16 x 44 pixels and 59 depths, into a grid of 128 x 128.
void lifted_cameras(benchmark::State& state) {
  const int64_t width = sized(state, 44);
  const int64_t side = sized(state, 128);
  const Array depth =
      uniform({1, sized(state, 6), sized(state, 59), sized(state, 16), width}, 0, {1});
  const Array features = uniform({1, sized(state, 6), sized(state, 16), width, 80}, 0, {1});
  const int64_t entries = sized(state, 180'000);
  const auto ranks = [&](int64_t limit) {
    std::vector<int32_t> drawn(entries);
    std::ranges::generate(drawn, [&] { return static_cast<int32_t>(engine()() % limit); });
    return drawn;
  };
  const auto depths = ranks(depth.spec.elements());
  const auto rows = ranks(features.spec.elements() / 80);
  const auto cells = ranks(side * side);
  const auto view = [&](const auto& numbers) { return ArrayView(numbers.data(), {entries}); };
  const BevPoolInputs inputs{depth, features, view(depths), view(rows), view(cells)};
  measure(state, [&] { return bev_pool(inputs, {.grid_z = 1, .grid_y = side, .grid_x = side}); });
}

// A sweep's points in their pillars.
struct Pillars {
  explicit Pillars(const benchmark::State& state, int64_t channels)
      : count(sized(state, 15'000)),
        values(uniform({sized(state, 120'000), channels}, 0, {1})),
        numbers(values.spec.shape[0]) {
    std::ranges::generate(numbers, [&] { return static_cast<int64_t>(engine()() % count); });
  }

  ArrayView index() const { return {numbers.data(), {std::ssize(numbers)}}; }

  int64_t count;
  Array values;
  std::vector<int64_t> numbers;
};

void scatter_max(benchmark::State& state) {
  const Pillars pillars(state, 64);
  const ScatterOptions options{Reduction::kMax, pillars.count};
  measure(state, [&] { return scatter(pillars.values, pillars.index(), options); });
}

void segment_sum(benchmark::State& state) {
  const Pillars pillars(state, 64);
  std::vector<int64_t> ptr(pillars.count + 1);
  for (const int64_t pillar : pillars.numbers) ++ptr[pillar + 1];
  std::partial_sum(ptr.begin(), ptr.end(), ptr.begin());
  measure(state, [&] { return segment(pillars.values, {ptr.data(), {std::ssize(ptr)}}); });
}

void softmax_of_heads(benchmark::State& state) {
  const Pillars pillars(state, 8);
  measure(state, [&] { return scatter_softmax(pillars.values, pillars.index(), {pillars.count}); });
}

BENCHMARK(lifted_cameras)->Apply(both_sizes);
BENCHMARK(scatter_max)->Apply(both_sizes);
BENCHMARK(segment_sum)->Apply(both_sizes);
BENCHMARK(softmax_of_heads)->Name("scatter_softmax")->Apply(both_sizes);

}  // namespace
}  // namespace bevops::bench

#include "bevops/segments.h"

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

BENCHMARK(lifted_cameras)->Apply(both_sizes);

}  // namespace
}  // namespace bevops::bench

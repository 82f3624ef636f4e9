#include "bevops/layout.h"

#include "workload.h"

namespace bevops::bench {
namespace {

void attention_layout(benchmark::State& state) {
  const Array floats =
      uniform({1, sized(state, 8200), sized(state, 24), sized(state, 128)}, -4, {4});
  const auto [query, key, value] = la_preprocess(floats, floats, floats, {1, HalfType::kBFloat16});
  const auto as_tokens = [&](const Array& array) {
    return ArrayView(array.as<BFloat16>(), floats.spec.shape);
  };
  measure(state, [&, inputs = std::array{as_tokens(query), as_tokens(key), as_tokens(value)}] {
    return la_preprocess(inputs[0], inputs[1], inputs[2]);
  });
}

BENCHMARK(attention_layout)->Apply(both_sizes);

}  // namespace
}  // namespace bevops::bench

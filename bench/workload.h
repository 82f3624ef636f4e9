// The C++ API, allocation included. Each operator has the smallest call, which `python -m bench
// --scaling` times through the bindings, and the first workload of `python -m bench`.
#pragma once

#include <benchmark/benchmark.h>

#include <random>
#include <vector>

#include "bevops/call.h"

namespace bevops::bench {

inline std::mt19937& engine() {
  static std::mt19937 seeded(0);
  return seeded;
}

// Values cycle through `highs`, each drawn between `low` and its high.
inline Array uniform(const Dims& shape, float low, const std::vector<float>& highs) {
  const Array array = default_allocator().allocate({DType::kFloat32, shape}, nullptr);
  for (int64_t i = 0; i < array.spec.elements(); ++i) {
    array.as<float>()[i] = std::uniform_real_distribution(low, highs[i % highs.size()])(engine());
  }
  return array;
}

// The workload's size, or 1 in the smallest call.
inline int64_t sized(const benchmark::State& state, int64_t size) {
  return state.range(0) == 0 ? 1 : size;
}

// About a sweep's size, and as flat.
inline Array flat_cloud(const benchmark::State& state, int64_t columns) {
  std::vector<float> highs(columns, 1);
  highs[0] = highs[1] = 20;
  return uniform({sized(state, 120'000), columns}, 0, highs);
}

template <class Run>
void measure(benchmark::State& state, Run run) {
  while (state.KeepRunning()) benchmark::DoNotOptimize(run());
}

inline void both_sizes(benchmark::internal::Benchmark* cases) {
  cases->ArgName("full_size")->DenseRange(0, 1)->UseRealTime()->Unit(benchmark::kMicrosecond);
}

}  // namespace bevops::bench

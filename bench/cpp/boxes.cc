#include "bevops/boxes.h"

#include "workload.h"

namespace bevops::bench {
namespace {

void box_overlap(benchmark::State& state) {
  const Array a = uniform({sized(state, 1000), 5}, 1.5, {4.5, 4.5, 6, 2.5, 8});
  measure(state, [&] { return boxes_overlap_bev(a, a, {.mode = OverlapMode::kIou}); });
}

BENCHMARK(box_overlap)->Apply(both_sizes);

}  // namespace
}  // namespace bevops::bench

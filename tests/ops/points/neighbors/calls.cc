#include "support/sample_calls.h"

namespace bevops::testing {
namespace {

const SampleCalls kCalls([](const CallSize& size) -> std::vector<Call> {
  const ArrayView points = size.floats({size.rows(), 3});
  return {knn_call(points, points, {size.channels}),
          knn_padded_call(points, points, {size.channels}),
          knn_graph_call(size.floats({size.rows(), size.channels}), {5}),
          radius_call(points, points, {.r = 1}),
          radius_graph_call(points, {1, size.channels}),
          radius_padded_call(points, points, {1, size.channels, Keep::kNearest})};
});

}  // namespace
}  // namespace bevops::testing

#include "support/sample_calls.h"

namespace bevops::testing {
namespace {

const SampleCalls kCalls([](const CallSize& size) -> std::vector<Call> {
  const int64_t rows = std::min<int64_t>(size.n, 1 << 27);
  const ArrayView features = size.floats({rows, size.channels});
  const ArrayView table = size.indices({rows, 27});
  const SparseConvInputs layer{features, size.floats({size.channels, 3, 3, 3, size.channels}),
                               table};
  return {sparse_neighbors_call(size.indices({rows, 4}), {{41, 1600, 1408}, {3, 3, 3}}),
          sparse_neighbors_padded_call(size.indices({rows, 4}), {{41, 1600, 1408}, {3, 3, 3}}),
          sparse_conv_call(layer),
          sparse_conv_backward_call(features, layer),
          sparse_pool_call(features, table),
          sparse_pool_backward_call(features, features, table)};
});

}  // namespace
}  // namespace bevops::testing

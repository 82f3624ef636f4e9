#include "support/sample_calls.h"

namespace bevops::testing {
namespace {

const SampleCalls kCalls([](const CallSize& size) -> std::vector<Call> {
  const int64_t n = size.n;
  const ArrayView ranks = size.indices({size.rows()});
  const BevPoolInputs inputs{size.floats({2, 6, 9, n, 1}), size.floats({2, 6, n, 1, size.channels}),
                             ranks, ranks, ranks};
  return {bev_pool_call(inputs, {1, 3, n}),
          bev_pool_backward_call(size.floats({2, size.channels, 1, 3, n}), inputs, {1, 3, n})};
});

}  // namespace
}  // namespace bevops::testing

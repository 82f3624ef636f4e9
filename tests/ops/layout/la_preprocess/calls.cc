#include "support/sample_calls.h"

namespace bevops::testing {
namespace {

const SampleCalls kCalls([](const CallSize& size) -> std::vector<Call> {
  const ArrayView tokens = size.floats({2, size.n, 24, size.channels});
  return {la_preprocess_call(tokens, tokens, tokens)};
});

}  // namespace
}  // namespace bevops::testing

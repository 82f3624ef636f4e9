#include "support/sample_calls.h"

namespace bevops::testing {
namespace {

const SampleCalls kCalls([](const CallSize& size) -> std::vector<Call> {
  return {farthest_point_sample_call(size.floats({size.rows() / 100, 100, 3}), {size.channels})};
});

}  // namespace
}  // namespace bevops::testing

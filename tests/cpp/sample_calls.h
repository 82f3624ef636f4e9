// One call of every operator, with no data.
#pragma once

#include <vector>

#include "bevops/call.h"

namespace bevops::testing {

struct CallSize {
  int64_t n;  // samples, queries or boxes
  int64_t channels;
  Device device;

  ArrayView floats(const Dims& shape) const {
    return ArraySpec(DType::kFloat32, shape, {}, device);
  }
  ArrayView indices(const Dims& shape) const { return ArraySpec(DType::kInt64, shape, {}, device); }
  static ArrayView metadata(const Dims& shape) { return ArraySpec(DType::kInt64, shape); }
};

std::vector<Call> box_calls(const CallSize& size);
std::vector<Call> feature_calls(const CallSize& size);
std::vector<Call> point_calls(const CallSize& size);

}  // namespace bevops::testing

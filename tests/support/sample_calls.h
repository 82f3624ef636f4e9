// One call of every operator, with no data.
#pragma once

#include <vector>

#include "bevops/bevops.h"

namespace bevops::testing {

struct CallSize {
  int64_t n;  // samples, queries or boxes
  int64_t channels;
  Device device;

  ArrayView floats(const Dims& shape) const {
    return ArraySpec(DType::kFloat32, shape, {}, device);
  }
  ArrayView indices(const Dims& shape) const { return ArraySpec(DType::kInt64, shape, {}, device); }
  // For the operators that count their rows in 31 bits.
  int64_t rows() const { return std::min<int64_t>(n, INT32_MAX); }
  static ArrayView metadata(const Dims& shape) { return ArraySpec(DType::kInt64, shape); }
};

// Each operator's calls.cc makes one of these.
struct SampleCalls {
  using Make = std::vector<Call> (*)(const CallSize&);

  explicit SampleCalls(Make make) { all().push_back(make); }

  static std::vector<Make>& all() {
    static std::vector<Make> makers;
    return makers;
  }
};

}  // namespace bevops::testing

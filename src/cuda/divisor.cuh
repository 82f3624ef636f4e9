// Division by a number that the host knows, as one multiplication. A GPU has no integer divider.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "cuda/lanewise.cuh"

namespace bevops::gpu {

class Divisor {
 public:
  struct Result {
    int64_t quotient, remainder;
  };

  // A size of 0 has nothing to divide, and is taken as 1.
  Divisor(int64_t size = 1)
      : size_(std::max<int64_t>(size, 1)),
        shift_(std::bit_width(static_cast<uint64_t>(size_ - 1))),
        factor_(static_cast<uint64_t>((((Wide{1} << shift_) - size_) << 64) / size_) + 1) {}

  BEVOPS_LANEWISE int64_t size() const { return size_; }

  // Of a number that is not negative.
  BEVOPS_LANEWISE Result divide(int64_t number) const {
    const auto bits = static_cast<uint64_t>(number);
    const auto quotient = static_cast<int64_t>((__umul64hi(bits, factor_) + bits) >> shift_);
    return {quotient, number - (quotient * size_)};
  }

 private:
  using Wide = unsigned __int128;

  int64_t size_;
  int shift_;
  uint64_t factor_;  // the reciprocal's 64 bits below its leading one, rounded up
};

}  // namespace bevops::gpu

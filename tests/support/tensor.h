// Test arrays: plain doubles for the oracles, and the same numbers in any type and layout.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <random>
#include <vector>

#include "bevops/bevops.h"

namespace bevops::testing {

class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  int64_t integer(int64_t low, int64_t high) {
    return std::uniform_int_distribution(low, high)(engine_);
  }
  double real(double low, double high) {
    return std::uniform_real_distribution(low, high)(engine_);
  }
  bool flip() { return integer(0, 1) == 1; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[integer(0, std::ssize(choices) - 1)];
  }
  DType float_type() {
    return pick(
        {DType::kFloat32, DType::kFloat32, DType::kFloat64, DType::kFloat16, DType::kBFloat16});
  }
  double whole(int64_t low, int64_t high) { return static_cast<double>(integer(low, high)); }
  bool one_in(int64_t count) { return integer(1, count) == 1; }
  int64_t channels() { return pick({1, 2, 3, 4, 8, 13, 16, 32, 48, 64, 70}); }

 private:
  std::mt19937_64 engine_;
};

enum class Layout : uint8_t {
  kRowMajor,
  kChannelsLast,  // axis 1 varies fastest
  kMisaligned,    // row-major, one element off
  kScrambled,     // axes in any order, some with gaps and some backwards
};

// Its memory ends at its last element, so that AddressSanitizer sees any overrun.
class Tensor {
 public:
  Tensor(DType dtype, const Dims& shape, const std::function<double()>& next, Layout layout,
         Random& random, Device device);

  // In row-major order, after rounding to the type.
  const std::vector<double>& values() const { return values_; }
  double operator[](int64_t index) const { return values_[index]; }
  const ArrayView& view() const { return view_; }
  operator const ArrayView&() const { return view_; }

 private:
  std::shared_ptr<void> memory_;
  ArrayView view_;
  std::vector<double> values_;
};

// By arithmetic that shares nothing with the library's conversions.
double round_to(DType dtype, double value);
std::vector<double> values_of(const ArrayView& array);

// To the precision of the array's type, as a share of the largest expected value.
::testing::AssertionResult is_close(const ArrayView& actual, const std::vector<double>& expected);

}  // namespace bevops::testing

#ifdef BEVOPS_CUDA_ON_HOST

#include "cuda/divisor.cuh"

#include <gtest/gtest.h>

#include <vector>

#include "support/tensor.h"

namespace bevops::testing {
namespace {

TEST(CudaDivisor, IsExactForEveryLengthOfNumber) {
  Random random(0);
  std::vector<int64_t> numbers{1, INT64_MAX};
  for (int bits = 1; bits < 63; ++bits) {
    const int64_t power = int64_t{1} << bits;
    numbers.insert(numbers.end(),
                   {power - 1, power, power + 1, power + random.integer(0, power - 1)});
  }
  for (const int64_t size : numbers) {
    const gpu::Divisor divisor(size);
    for (const int64_t near : numbers) {
      const int64_t multiple = near / size * size;
      for (const int64_t number : {near, multiple, std::max<int64_t>(multiple - 1, 0)}) {
        const auto [quotient, remainder] = divisor.divide(number);
        ASSERT_EQ(quotient, number / size) << number << " by " << size;
        ASSERT_EQ(remainder, number % size) << number << " by " << size;
      }
    }
  }
}

}  // namespace
}  // namespace bevops::testing

#endif

// What the back ends' reductions of rows share.
#pragma once

#include <type_traits>

#include "bevops/reduction.h"
#include "core/views/dispatch.h"
#include "core/views/matrix.h"

namespace bevops {

constexpr bool is_integer(DType dtype) { return dtype == DType::kInt32 || dtype == DType::kInt64; }

// The type that rows are reduced in.
constexpr DType total_type_for(DType dtype) {
  return is_integer(dtype) ? DType::kInt64 : real_type_for(dtype);
}

template <class Work>
decltype(auto) with_total_type(DType dtype, Work&& work) {
  if (is_integer(dtype)) return work.template operator()<int64_t>();
  return with_real_type(dtype, work);
}

// Sums of integers wrap.
template <class Total>
BEVOPS_HOST_DEVICE Total sum_of(Total a, Total b) {
  if constexpr (std::is_integral_v<Total>) {
    return static_cast<Total>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
  } else {
    return a + b;
  }
}

// That of integers is rounded down. That of no rows is their sum.
template <class Total>
BEVOPS_HOST_DEVICE Total mean_of(Total sum, int64_t rows) {
  const auto divisor = static_cast<Total>(rows > 0 ? rows : 1);
  if constexpr (std::is_integral_v<Total>) {
    return (sum / divisor) - (sum % divisor < 0 ? 1 : 0);
  } else {
    return sum / divisor;
  }
}

// Whether a later value takes the place of the greatest so far, or of the least.
template <class Total>
BEVOPS_HOST_DEVICE bool beats(Total value, Total best, bool least) {
  // NOLINTNEXTLINE(misc-redundant-expression): the first NaN beats everything.
  return best == best && !(least ? value >= best : value <= best);
}

// A row of each for every group, with unit column stride. Either may have no data. An empty group's
// values are 0, and its winners -1.
struct Reduced {
  BEVOPS_HOST_DEVICE Reduced from(int64_t group, int64_t channel = 0) const {
    return {values.data != nullptr ? values.from(group, channel) : values,
            winners.data != nullptr ? winners.from(group, channel) : winners};
  }

  Matrix values;
  Matrix winners;  // integers: the lowest row that holds each extreme
};

}  // namespace bevops

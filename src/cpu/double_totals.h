// Keeps a long sum from drifting. A kernel adds a bounded number of terms in its own type, at full
// speed, and that partial sum is then carried over to a total in double.
#pragma once

#include <cstdint>
#include <utility>

#include "core/runtime/lists.h"

namespace bevops {

class DoubleTotals {
 public:
  explicit DoubleTotals(int64_t count) : totals_(count) {}

  // Leaves the partial sums at 0.
  template <class Real>
  void carry(Real* partial) {
    double* const totals = totals_.data();
    const int64_t count = std::ssize(totals_);
    for (int64_t i = 0; i < count; ++i) totals[i] += std::exchange(partial[i], Real{0});
  }

  // Turns the last partial sums into the whole ones, and leaves the totals at 0.
  template <class Real>
  void finish(Real* partial) {
    double* const totals = totals_.data();
    const int64_t count = std::ssize(totals_);
    for (int64_t i = 0; i < count; ++i)
      partial[i] = static_cast<Real>(std::exchange(totals[i], 0) + partial[i]);
  }

  void divide(double divisor) {
    for (double& total : totals_) total /= divisor;
  }

 private:
  List<double> totals_;
};

}  // namespace bevops

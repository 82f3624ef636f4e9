// Locations or weights on the CPU, as a row of numbers for each sample.
#pragma once

#include "cpu/joined_matrix.h"

namespace bevops {

struct SampleParameters {
  void expect(int64_t image, Range samples) const {
    if (columns.merge())
      prefetch_matrix(images[image].from(samples.begin), {samples.size(), count});
  }

  template <class Real>
  void load(int64_t image, Range samples, Real* to) const {
    copy_joined_columns(images[image].from(samples.begin), columns, matrix_of(to, count),
                        {samples.size(), count});
  }

  ConstImages images;
  JoinedAxes columns;
  int64_t count = 0;  // per sample
};

}  // namespace bevops

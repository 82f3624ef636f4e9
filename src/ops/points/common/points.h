// Lists of points on the CPU, as one array for each axis.
#pragma once

#include <algorithm>
#include <bit>

#include "bevops/plan.h"
#include "core/runtime/interruption.h"
#include "core/views/layout.h"
#include "cpu/lanes.h"
#include "cpu/matrix.h"

namespace bevops {

// After the axes comes one more column: the bits of each point's index. Each column has room for a
// vector past its end.
template <class Real>
struct Points {
  Real* data = nullptr;
  int64_t pitch = 0;
  int64_t dimensions = 0;
  int64_t size = 0;

  Real* column(int64_t axis) const { return data + (axis * pitch); }
  Real* indices() const { return column(dimensions); }
  int64_t index(int64_t i) const { return std::bit_cast<RowIndex<Real>>(indices()[i]); }
  Points part(Range range) const { return {data + range.begin, pitch, dimensions, range.size()}; }
};

// Two arrays, each as long as the longest list, for passes to work in.
template <class Real>
struct Spare {
  Real* first = nullptr;
  Real* second = nullptr;
};

// Of the finite coordinates. An axis that has none has low > high.
template <class Real>
struct Bounds {
  Real* low = nullptr;
  Real* high = nullptr;
};

// Points with no axes get one, on which they all lie at 0.
template <class Real>
void load_points(const ArrayView& cloud, Range range, const Points<Real>& points) {
  const int64_t columns = cloud.shape[cloud.rank() - 1];
  for_each_stretch(range, [&](Range stretch) {
    const Points<Real> part = points.part(stretch);
    if (columns == 0) std::fill_n(part.data, part.size, Real{0});
    copy_matrix(rows_of(cloud).from(stretch.begin), matrix_of(part.data, 1, part.pitch),
                {part.size, columns});
    for (int64_t i = 0; i < part.size; ++i) part.indices()[i] = index_as<Real>(stretch.begin + i);
  });
}

}  // namespace bevops

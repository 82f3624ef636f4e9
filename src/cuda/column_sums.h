// Sums of columns on the device, in double and in a fixed order.
#pragma once

#include "core/runtime/job.h"
#include "core/views/matrix.h"

namespace bevops::gpu {

// Of `rows`, as the shapes alone decide.
struct Parts {
  static constexpr int64_t kMost = 1024;

  Parts(int64_t rows, int64_t least_rows)
      : count(std::clamp<int64_t>(rows / least_rows, 1, kMost)), length(ceil_div(rows, count)) {}

  int64_t count;
  int64_t length;
};

// Each of `sums` is dense, and as large as `output`.
void add_parts(const Job& job, const NumberRegion& sums, int64_t parts, const Array& output);

// Over all the rows of all the images.
class ColumnSums {
 public:
  ColumnSums() = default;
  ColumnSums(Plan& plan, int64_t images, Extent extent);

  void run(const Job& job, const ConstImages& source, const Array& output) const;

 private:
  static constexpr int64_t kLeastRowsPerPart = 64;

  int64_t images_ = 0;
  Extent extent_;
  NumberRegion sums_;
};

}  // namespace bevops::gpu

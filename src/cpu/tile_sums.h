// A tile of sums in a worker's scratch, which carries them into doubles if they grow long.
#pragma once

#include <optional>

#include "core/runtime/job.h"
#include "core/views/dispatch.h"
#include "core/views/matrix.h"
#include "cpu/double_totals.h"

namespace bevops {

class TileSums {
 public:
  TileSums(Matrix matrix, int64_t rows) : matrix(matrix), count_(rows * matrix.row_stride) {}

  void carry() {
    if (!totals_) totals_.emplace(count_);
    with_real_type(matrix.dtype,
                   [&]<class Real>() { totals_->carry(reinterpret_cast<Real*>(matrix.data)); });
  }

  void finish() {
    if (!totals_) return;
    with_real_type(matrix.dtype,
                   [&]<class Real>() { totals_->finish(reinterpret_cast<Real*>(matrix.data)); });
  }

  Matrix matrix;

 private:
  int64_t count_;
  std::optional<DoubleTotals> totals_;
};

inline Matrix scratch_matrix(const Job& job, const NumberRegion& region, int64_t copy,
                             int64_t pitch) {
  return {job.bytes_at(region, copy), region.dtype, pitch, 1};
}

}  // namespace bevops

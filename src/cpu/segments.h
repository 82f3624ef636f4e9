// Sums, means and maxima of groups of rows on the CPU, and their gradients.
#pragma once

#include "bevops/reduction.h"
#include "core/runtime/job.h"
#include "core/views/index_vector.h"

namespace bevops {

// A task takes a tile of segments, or of rows, one block of channels at a time.
struct SegmentPlan {
  SegmentPlan() = default;
  SegmentPlan(Plan& plan, Extent source, DType real, Reduction reduction, const Platform& platform);
  // What spread_gradient needs besides.
  void add_gradient(Plan& plan, int64_t segments);

  DType real = DType::kFloat32;
  Reduction reduction = Reduction::kSum;
  int64_t channels = 0;
  int64_t block_channels = 0;  // and the pitch of a tile: whole vectors, or blocks of 16 bytes
  int64_t tile_rows = 1;
  Split split;
  NumberRegion rows, totals;  // for each worker
  Region<int64_t> picks;      // for each worker
  NumberRegion winners;       // a tile's pitch for each block of channels and segment
};

struct Segments {
  int64_t size(int64_t segment) const { return starts[segment + 1] - starts[segment]; }

  int64_t count = 0;
  const int64_t* starts = nullptr;  // into `rows`, for each segment and then the end
  const int64_t* rows = nullptr;    // by segment, and then by index
  IndexVector of_row;               // its segment, or -1
};

// A row of `target` for each segment, none of which is empty. A maximum is NaN if any value is.
void reduce_segments(const SegmentPlan& plan, const Job& job, const Segments& segments,
                     ConstMatrix source, Matrix target);

// From a row of `grad` for each segment, a row of `target` for each of `source`. A maximum's goes
// to the lowest tied row. Only maxima need segments.rows, and sums need no starts either.
void spread_gradient(const SegmentPlan& plan, const Job& job, const Segments& segments,
                     ConstMatrix source, ConstMatrix grad, Matrix target);

}  // namespace bevops

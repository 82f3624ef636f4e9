// Sums, means and extremes of listed groups of rows on the CPU. There are fewer than 2^31 rows.
#pragma once

#include "core/reducing.h"
#include "core/runtime/job.h"

namespace bevops {

struct SegmentPlan {
  // The rows that are added in the total's own type. Features may be map coordinates, whose mean
  // should be good to a few of their last bits.
  static constexpr int64_t kBatchRows = 128;

  SegmentPlan() = default;
  // `total` is float32, float64 or int64.
  SegmentPlan(Plan& plan, Extent source, DType total, int64_t workers);
  static int64_t workers_for(Extent source, int64_t segments, const Platform& platform);
  // A task has a span's worth of rows and segments, so that empty segments are shared out too.
  Split split_of(int64_t rows_and_segments) const {
    return split_between(workers, ceil_div(rows_and_segments, span));
  }

  DType total = DType::kFloat32;
  int64_t channels = 0;
  int64_t block_channels = 1;
  // A span of this many places that lies inside one segment is a task of its own.
  int64_t span = kBatchRows;
  int64_t workers = 1;
  NumberRegion rows, totals, winners;  // a batch for each worker
  Region<int64_t> carried;             // totals and then winners, for each worker
  Region<int64_t> spans;               // the same for each span
};

struct Segments {
  int64_t size(int64_t segment) const { return starts[segment + 1] - starts[segment]; }

  int64_t count = 0;
  const int64_t* starts = nullptr;  // into `rows`, for each segment and then the end
  const int64_t* rows = nullptr;    // by segment, and then by index; null if each is its place
};

// An extreme is NaN if any value is.
void reduce_segments(const SegmentPlan& plan, const Job& job, const Segments& segments,
                     Reduction reduction, ConstMatrix source, const Reduced& reduced);

// The same, from inside a task.
void reduce_segments_in(int64_t worker, const SegmentPlan& plan, const Job& job,
                        const Segments& segments, Reduction reduction, ConstMatrix source,
                        const Reduced& reduced);

}  // namespace bevops

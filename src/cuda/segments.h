// Sums and extremes of rows, for each group of them. A thread takes a few channels of one group, in
// a fixed order. Long runs inside a group are folded beforehand, level by level, so that a crowded
// group neither holds up a call nor drifts.
#pragma once

#include "core/reducing.h"
#include "cuda/group_by.h"

namespace bevops::gpu {

inline constexpr int kMostSpanLevels = 4;

struct SegmentPlan {
  SegmentPlan() = default;
  SegmentPlan(Plan& plan, int64_t places, int64_t channels, DType real,
              bool finds_extremes = false);

  int64_t channels = 0;
  DType real = DType::kFloat32;  // int64 for a source of integers
  int levels = 0;
  NumberRegion totals[kMostSpanLevels];
};

// The groups are shared evenly between `images`, in order.
struct Segments {
  Groups groups;
  // Of the source, at each place: uint32, or int64 if `wide_rows`, which needs a real of double.
  // Null if each row is its place.
  const void* rows;
  bool wide_rows = false;
  ConstImages source;
  int64_t source_rows;
  Range images{0, 1};
};

enum class SumKind : uint8_t { kSum, kMean, kAdded };  // the last adds to what the target holds

// `weights` has a real number for each place, or is null. The target has a row for each group.
void sum_segments(const SegmentPlan& plan, const Job& job, const Segments& segments,
                  const void* weights, SumKind kind, const Images& target);

// Of one image. The first NaN beats every extreme, and ties go to the earlier place.
void reduce_segments(const SegmentPlan& plan, const Job& job, const Segments& segments,
                     Reduction reduction, const Reduced& reduced);

// The groups of a matrix's rows.
inline Segments segments_of(const Groups& groups, const ConstMatrix& source) {
  return {
      .groups = groups, .rows = groups.order, .source = {source}, .source_rows = groups.keys.size};
}

}  // namespace bevops::gpu

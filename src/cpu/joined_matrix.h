// The moves of cpu/matrix.h, from a matrix whose rows or columns are JoinedAxes.
#pragma once

#include "core/views/joined_axes.h"
#include "cpu/matrix.h"

namespace bevops {

// Row `rows.begin` becomes the first of `scratch`.
inline void load_joined_rows(ConstMatrix from, const JoinedAxes& axes, Range rows, Matrix scratch,
                             int64_t columns) {
  axes.for_each_run(from, rows, [&](ConstMatrix run, Range part) {
    load_rows(run, scratch.from(part.begin - rows.begin), {part.size(), columns});
  });
}

// Row `rows.begin` becomes the first of `to`.
inline void copy_joined_rows(ConstMatrix from, const JoinedAxes& axes, Range rows, Matrix to,
                             int64_t columns) {
  axes.for_each_run(from, rows, [&](ConstMatrix run, Range part) {
    copy_matrix(run, to.from(part.begin - rows.begin), {part.size(), columns});
  });
}

inline void copy_joined_columns(ConstMatrix from, const JoinedAxes& axes, Matrix to,
                                Extent extent) {
  axes.for_each_run(from.transposed(), {0, extent.columns}, [&](ConstMatrix run, Range part) {
    copy_matrix(run.transposed(), to.from(0, part.begin), {extent.rows, part.size()});
  });
}

// It overwrites `picks`.
inline void load_picked_joined_rows(ConstMatrix from, const JoinedAxes& axes, int64_t* picks,
                                    Matrix scratch, Extent extent) {
  if (!axes.merge()) {
    for (int64_t i = 0; i < extent.rows; ++i) picks[i] = axes.offset(picks[i]);
    from.row_stride = 1;
  }
  load_picked_rows(from, picks, scratch, extent);
}

}  // namespace bevops

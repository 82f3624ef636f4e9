// Some axes of an array, counted through as one in row-major order, whatever their strides.
#pragma once

#include <algorithm>
#include <cstdint>

#include "bevops/plan.h"
#include "core/views/matrix.h"

namespace bevops {

// The last of them merge into runs, whose stride is merged_stride. The others step from run to run.
class JoinedAxes {
 public:
  // For axes that are known to merge.
  JoinedAxes() = default;
  JoinedAxes(const ArraySpec& spec, int first, int last);

  bool merge() const { return steps_ == 0; }
  int64_t run_length() const { return run_length_; }
  int64_t run_stride() const { return stride_; }

  // In elements.
  int64_t offset(int64_t index) const {
    if (merge()) return index * stride_;
    int64_t offset = index % run_length_ * stride_;
    index /= run_length_;
    for (int i = 0; i + 1 < steps_; ++i) {
      offset += index % step_[i].size * step_[i].stride;
      index /= step_[i].size;
    }
    return offset + (index * step_[steps_ - 1].stride);
  }

  // Of a matrix whose rows are these axes, and whose row stride is the runs'. Calls
  // visit(the matrix from there on, rows) for each stretch of `rows` that lies in one run.
  template <class Visit>
  void for_each_run(ConstMatrix matrix, Range rows, Visit visit) const {
    if (merge()) return visit(matrix.from(rows.begin), rows);
    int64_t end = (rows.begin / run_length_ * run_length_) + run_length_;
    for (int64_t first = rows.begin; first < rows.end; first = end, end += run_length_)
      visit(matrix.advanced(offset(first)), Range{first, std::min(end, rows.end)});
  }

 private:
  static constexpr int kMostSteps = 4;

  struct Step {
    int64_t size = 1;
    int64_t stride = 0;
  };

  int64_t run_length_ = 1;
  int64_t stride_ = 1;
  int steps_ = 0;
  Step step_[kMostSteps];  // innermost first
};

}  // namespace bevops

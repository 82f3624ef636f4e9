// scatter and segment: one row for each group of rows. scatter_softmax: a softmax within each.
//
//   scatter          values [N,...], index [N] in any order  ->  [G,...]
//   segment          values [N,...], ptr [G+1] of offsets    ->  [G,...]
//   scatter_softmax  values [N,...], index [N]               ->  [N,...]
//
// - Results have the values' type. Sums of integers wrap, and their mean is rounded down.
// - An empty group gives 0, and index -1. Ties go to the lowest row, which alone gets the gradient.
//   NaN in a group makes it NaN.
// - Offsets rise and stay within 0 to N. Rows outside them are in no group.
// - N is below 2^31.
#pragma once

#include <optional>

#include "bevops/call.h"
#include "bevops/reduction.h"

namespace bevops {

struct ScatterOptions {
  Reduction reduce = Reduction::kSum;
  // G. Without it, that is the largest index plus 1, and a CUDA call waits for the device.
  std::optional<int64_t> size;
  bool return_indices = false;  // of minima and maxima
  bool values_grad = true;      // for the backward pass
};

struct SegmentOptions {
  Reduction reduce = Reduction::kSum;
  bool return_indices = false;
  bool values_grad = true;
};

struct ScatterSoftmaxOptions {
  std::optional<int64_t> size;
};

struct ReducedRows {
  Array values;
  Array indices;  // int64: the row that holds each extreme. Of shape [0] unless they are asked for.
};

Call scatter_call(const ArrayView& values, const ArrayView& index,
                  const ScatterOptions& options = {});
// Only minima and maxima read the values' data.
Call scatter_backward_call(const ArrayView& grad, const ArrayView& values, const ArrayView& index,
                           const ScatterOptions& options = {});

Call segment_call(const ArrayView& values, const ArrayView& ptr,
                  const SegmentOptions& options = {});
Call segment_backward_call(const ArrayView& grad, const ArrayView& values, const ArrayView& ptr,
                           const SegmentOptions& options = {});

Call scatter_softmax_call(const ArrayView& values, const ArrayView& index,
                          const ScatterSoftmaxOptions& options = {});
// `output` is the forward call's.
Call scatter_softmax_backward_call(const ArrayView& grad, const ArrayView& output,
                                   const ArrayView& index,
                                   const ScatterSoftmaxOptions& options = {});

inline ReducedRows scatter(const ArrayView& values, const ArrayView& index,
                           const ScatterOptions& options = {}, const Context& context = {}) {
  const auto outputs = scatter_call(values, index, options).run(context);
  return {outputs[0], outputs[1]};
}

inline ReducedRows segment(const ArrayView& values, const ArrayView& ptr,
                           const SegmentOptions& options = {}, const Context& context = {}) {
  const auto outputs = segment_call(values, ptr, options).run(context);
  return {outputs[0], outputs[1]};
}

inline Array scatter_softmax(const ArrayView& values, const ArrayView& index,
                             const ScatterSoftmaxOptions& options = {},
                             const Context& context = {}) {
  return scatter_softmax_call(values, index, options).run(context)[0];
}

}  // namespace bevops

// sparse_conv: a convolution over a table from sparse_neighbors.
//
//   features [N,C], weight [Cout,*kernel,C], neighbors [M,K], bias [Cout]  ->  [M,Cout]
//   output[m] = bias + the sum over taps k of weight[:,k,:] * features[neighbors[m,k]]
//
// - An entry of -1 adds nothing. A table may have a multiple of K columns; column j is tap j % K.
// - With `inverse`, each entry joins the same two rows the other way: features [M,C] ->
// [rows,Cout].
// - Sums are in float32, or float64 if any input is. Bits are the same from run to run.
#pragma once

#include <cstdint>
#include <optional>

#include "bevops/call.h"

namespace bevops {

struct SparseConvInputs {
  ArrayView features;
  ArrayView weight;
  ArrayView neighbors;
  std::optional<ArrayView> bias;
};

struct SparseConvOptions {
  bool inverse = false;
  int64_t rows = 0;  // of an inverse convolution's output
  // For the backward pass.
  bool features_grad = true;
  bool weight_grad = true;
  bool bias_grad = true;
};

// One that is not wanted has shape [0]. The bias's is float32, or float64 if any input is.
struct SparseConvGradients {
  Array features;
  Array weight;
  Array bias;
};

Call sparse_conv_call(const SparseConvInputs& inputs, const SparseConvOptions& options = {});
Call sparse_conv_backward_call(const ArrayView& grad, const SparseConvInputs& inputs,
                               const SparseConvOptions& options = {});

inline Array sparse_conv(const SparseConvInputs& inputs, const SparseConvOptions& options = {},
                         const Context& context = {}) {
  return sparse_conv_call(inputs, options).run(context)[0];
}

inline SparseConvGradients sparse_conv_backward(const ArrayView& grad,
                                                const SparseConvInputs& inputs,
                                                const SparseConvOptions& options = {},
                                                const Context& context = {}) {
  const auto outputs = sparse_conv_backward_call(grad, inputs, options).run(context);
  return {outputs[0], outputs[1], outputs[2]};
}

}  // namespace bevops

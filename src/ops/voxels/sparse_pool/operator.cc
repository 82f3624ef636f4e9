#include "core/schema/declare.h"
#include "ops/registry.h"
#include "ops/voxels/sparse_pool/problem.h"

namespace bevops {
namespace {

using namespace declare;
using sparse::pool::Form;
using Options = SparsePoolOptions;

Schema forward_schema() {
  return {
      .name = "sparse_pool",
      .inputs = {differentiable({"features", {"N", "C"}, floats()}),
                 {"neighbors", {"M", "K"}, integers()}},
      .attributes = {choice("reduce", &Options::reduce, {"max", "sum", "mean"})},
      .outputs = {{"output", {"M", "C"}, type_of("features")}},
      .default_options = Options{},
  };
}

}  // namespace

const Operator& sparse_pool_operator() {
  static const Operator op =
      with_form<Form>({.schema = forward_schema(),
                       .cpu = sparse::pool::cpu_forward(),
                       .cuda = BEVOPS_IF_CUDA(sparse::pool::cuda_forward())});
  return op;
}

const Operator& sparse_pool_backward_operator() {
  static const Operator op = with_form<Form>(
      {.schema = backward_of(
           forward_schema(), "sparse_pool_backward",
           {{"features", "grad_features", attribute("features_grad", &Options::features_grad)}}),
       .cpu = sparse::pool::cpu_backward(),
       .cuda = BEVOPS_IF_CUDA(sparse::pool::cuda_backward())});
  return op;
}

Call sparse_pool_call(const ArrayView& features, const ArrayView& neighbors,
                      const Options& options) {
  return {sparse_pool_operator(), {features, neighbors}, options};
}

Call sparse_pool_backward_call(const ArrayView& grad, const ArrayView& features,
                               const ArrayView& neighbors, const Options& options) {
  return {sparse_pool_backward_operator(), {grad, features, neighbors}, options};
}

}  // namespace bevops

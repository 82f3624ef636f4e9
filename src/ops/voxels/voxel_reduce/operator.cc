#include "ops/voxels/voxel_reduce/problem.h"

#include "core/fail.h"
#include "core/schema/declare.h"
#include "ops/registry.h"

namespace bevops {
namespace {

using namespace declare;
using namespace reduction;
using Options = VoxelReduceOptions;

Attribute reduce() { return choice("reduce", &Options::reduce, {"max", "sum", "mean"}); }

void check_forward(const Call& call) {
  const Dims& shape = call.input(kCoords).shape;
  if (shape[1] != kMaxColumns - 1 && shape[1] != kMaxColumns)
    fail(call.schema().name, "coords must have shape [N,3] or [N,4], got ", to_string(shape));
  check_point_count(call, kFeatures, shape[0]);
}

void check_backward(const Call& call) {
  check_point_count(call, kGrad, call.input(kGrad).shape[0]);
  check_point_count(call, kSavedFeatures, call.input(kSavedFeatures).shape[0]);
}

void check_inverse(const Call& call) {
  if (!call.device().is_cpu()) return;
  const IndexVector inverse(call.input(kInverse));
  const int64_t voxels = call.input(kGrad).shape[0];
  for (int64_t i = 0; i < inverse.size; ++i) {
    if (inverse[i] >= -1 && inverse[i] < voxels) continue;
    fail(call.schema().name, "inverse must be from -1 to ", voxels - 1, ", got ", inverse[i],
         " at index ", i);
  }
}

}  // namespace

const Operator& voxel_reduce_operator() {
  static const Operator op{
      {.name = "voxel_reduce",
       .inputs = {differentiable({"features", {"N", "C"}, floats()}),
                  {"coords", {"N", "K"}, integers()}},
       .attributes = {reduce()},
       .outputs = {{"reduced", {data_dependent("V"), "C"}, type_of("features")},
                   {"voxel_coords", {data_dependent("V"), "K"}, type_of("coords")},
                   {"inverse", {"N"}, fixed(DType::kInt64)}},
       .default_options = Options{}},
      check_forward,
      nullptr,
      cpu_forward(),
      BEVOPS_IF_CUDA(cuda_forward())};
  return op;
}

const Operator& voxel_reduce_backward_operator() {
  static const Operator op{{.name = "voxel_reduce_backward",
                            .inputs = {differentiable({"grad", {"V", "C"}, floats()}),
                                       differentiable({"features", {"N", "C"}, floats()}),
                                       {"inverse", {"N"}, integers()}},
                            .attributes = {reduce()},
                            .outputs = {{"grad_features", {"N", "C"}, type_of("features")}},
                            .default_options = Options{}},
                           check_backward,
                           check_inverse,
                           cpu_backward(),
                           BEVOPS_IF_CUDA(cuda_backward())};
  return op;
}

Call voxel_reduce_call(const ArrayView& features, const ArrayView& coords, const Options& options) {
  return {voxel_reduce_operator(), {features, coords}, options};
}

Call voxel_reduce_backward_call(const ArrayView& grad, const ArrayView& features,
                                const ArrayView& inverse, const Options& options) {
  return {voxel_reduce_backward_operator(), {grad, features, inverse}, options};
}

}  // namespace bevops

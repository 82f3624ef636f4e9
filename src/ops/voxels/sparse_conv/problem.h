// What the back ends of sparse_conv share.
#pragma once

#include "bevops/sparse_conv.h"
#include "ops/voxels/common/table.h"

namespace bevops::sparse::conv {

// Where the inputs stand. Only the backward operator has `grad`.
struct Form {
  explicit Form(const Schema& schema)
      : grad(position_of(schema, "grad")),
        features(position_of(schema, "features")),
        weight(position_of(schema, "weight")),
        neighbors(position_of(schema, "neighbors")),
        bias(position_of(schema, "bias")) {}

  int grad, features, weight, neighbors, bias;
};

inline const Form& form(const Call& call) { return form_of<Form>(call); }

enum Gradient : uint8_t { kFeaturesGrad, kWeightGrad, kBiasGrad };

struct ConvProblem {
  ConvProblem() = default;
  // Adds to the plan any copies that `table` and weights_of need.
  ConvProblem(Plan& plan, const Call& call);

  Table table;
  Direction direction = Direction::kAlong;  // of the forward pass
  int64_t in_channels = 0;
  int64_t out_channels = 0;
  DType real = DType::kFloat32;
};

// For each tap, a matrix of input channels by output channels.
ConstImages weights_of(const Job& job);
// One row, or no data.
ConstMatrix bias_of(const Job& job);

inline ConstImages transposed(ConstImages weights) {
  weights.first = weights.first.transposed();
  return weights;
}

Backend cpu_forward();
Backend cpu_backward();
Backend cuda_forward();
Backend cuda_backward();

}  // namespace bevops::sparse::conv

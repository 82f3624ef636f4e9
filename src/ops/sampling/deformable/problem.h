// What the back ends of ms_deform_attn and deformable_aggregation share. In both, a sample sums
// weighted points, and a point has four taps. Aggregation's groups of channels act as heads.
#pragma once

#include "bevops/deformable_aggregation.h"
#include "ops/sampling/common/interpolation.h"
#include "ops/sampling/common/pyramid.h"

namespace bevops::deformable {

// The kinds of parameter.
inline constexpr size_t kLocations = 0;
inline constexpr size_t kWeights = 1;

// How one sample's points are numbered. Point i reads level i / level_run % levels, at location
// i / location_run.
struct Points {
  explicit Points(const Call& call);

  bool aggregates;
  int64_t heads = 0;
  int64_t count = 0;
  int64_t locations = 0;
  int64_t level_run = 1;
  int64_t location_run = 1;
};

// A matrix of each for every image, with a row for each pixel or sample.
struct Operands {
  ConstImages features;
  ConstImages locations;
  ConstImages weights;
};

// These add to the plan any copies that operands_of needs.
SamplingProblem forward_problem(Plan& plan, const Call& call);
SamplingProblem backward_problem(Plan& plan, const Call& call);

Operands operands_of(const Job& job);
Images output_of(const Job& job);
SamplingGradients gradients_of(const Job& job);

Backend cpu_forward();
Backend cpu_backward();
Backend cuda_forward();
Backend cuda_backward();

}  // namespace bevops::deformable

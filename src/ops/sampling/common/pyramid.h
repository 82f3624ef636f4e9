// What the operators that read a feature pyramid share. All take the same five inputs.
#pragma once

#include "core/runtime/operator.h"
#include "ops/sampling/common/levels.h"
#include "ops/sampling/common/problem.h"

namespace bevops::pyramid {

// Where the inputs stand. Only a backward operator has `grad`.
struct Form {
  // Aggregation weighs groups of channels, over several cameras, where attention has heads.
  explicit Form(const Schema& schema, bool aggregates = false);

  bool aggregates;
  int grad, value, spatial_shapes, level_start_index, locations, weights;
};

inline const Form& form(const Call& call) { return form_of<Form>(call); }

// A public struct of the five, after `grad` if there is one.
template <class Five, class... Grad>
Call::Inputs listed(const Five& inputs, const Grad&... grad) {
  const auto& [value, shapes, starts, locations, weights] = inputs;
  return {grad..., value, shapes, starts, locations, weights};
}

// A [B,rows,H,...] array, as a matrix for each batch and head.
template <class AnyArray>
auto heads_of(const AnyArray& array, const ArraySpec& spec) {
  return BasicImages{matrix_of(array, spec.strides[1], merged_stride(spec, 3, spec.rank() - 1)),
                     spec.strides[0], spec.shape[2], spec.strides[2]};
}

// The same for a [B,rows,H*D] array.
template <class AnyArray>
auto joined_heads_of(const AnyArray& array, const ArraySpec& spec, int64_t heads) {
  return BasicImages{matrix_of(array, spec.strides[1], spec.strides[2]), spec.strides[0], heads,
                     spec.shape[2] / std::max<int64_t>(heads, 1) * spec.strides[2]};
}

inline Levels levels_of(const Job& job) {
  return {job.input(form(job.call).spatial_shapes), job.input(form(job.call).level_start_index)};
}

// Keys are found in the real type, which must count them exactly.
DType real_type(const Call& call);

// Of attention whose locations have one of these types.
Schema attention_schema(std::string_view name, std::vector<DType> location_types);

// Each batch and head is an image, and each query a sample; the taps are left to the operator. Adds
// to the plan any copies that give the inputs the layout of heads_of.
SamplingProblem attention_problem(Plan& plan, const Call& call);

void make_backward(SamplingProblem& problem, const Call& call, bool feature_grad,
                   bool deterministic);

// Levels on the host are checked there, and the others by a kernel.
void check_levels_on_host(const Call& call);

}  // namespace bevops::pyramid

// What the back ends of sparse_pool share.
#pragma once

#include "bevops/sparse_pool.h"
#include "ops/voxels/common/table.h"

namespace bevops::sparse::pool {

// Where the inputs stand. Only the backward operator has `grad`.
struct Form {
  explicit Form(const Schema& schema)
      : grad(position_of(schema, "grad")),
        features(position_of(schema, "features")),
        neighbors(position_of(schema, "neighbors")) {}

  int grad, features, neighbors;
};

inline const Form& form(const Call& call) { return form_of<Form>(call); }

struct PoolProblem {
  PoolProblem() = default;
  // To a pool, all the columns are one tap.
  PoolProblem(Plan& plan, const Call& call)
      : table(plan, call, form(call).neighbors, 1, call.input(form(call).features).shape[0]),
        channels(call.input(form(call).features).shape[1]),
        reduction(call.options<SparsePoolOptions>().reduce),
        real(real_type_of(call)) {}

  Table table;
  int64_t channels = 0;
  Reduction reduction = Reduction::kMax;
  DType real = DType::kFloat32;
};

Backend cpu_forward();
Backend cpu_backward();
Backend cuda_forward();
Backend cuda_backward();

}  // namespace bevops::sparse::pool

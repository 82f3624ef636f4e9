// What the back ends of roi_point_pool and roi_voxel_pool share.
#pragma once

#include "bevops/roi_pool.h"
#include "core/runtime/operator.h"
#include "ops/boxes/common/batches.h"
#include "ops/boxes/common/reading.h"

namespace bevops::roi_pool {

// Where the inputs stand. Only the backward operator has `grad`.
struct Form {
  Form(const Schema& schema, bool has_cells)
      : has_cells(has_cells),
        grad(position_of(schema, "grad")),
        points(position_of(schema, "points")),
        features(position_of(schema, "features")),
        boxes(position_of(schema, "boxes")) {}

  bool has_cells;
  int grad, points, features, boxes;
};

inline const Form& form(const Call& call) { return form_of<Form>(call); }

struct PoolProblem {
  PoolProblem() = default;
  // Adds to the plan any copy that cell_grads needs.
  PoolProblem(Plan& plan, const Call& call);

  rotated::BoxReading reading;
  DType real = DType::kFloat32;
  int64_t scenes = 0;
  int64_t points = 0;  // in each scene
  int64_t boxes = 0;
  int64_t channels = 0;
  int64_t most_points = 0;  // of a box, or of a cell
  int64_t shape[3] = {1, 1, 1};
  int64_t cells = 1;
  Reduction reduce = Reduction::kMax;
};

// For each box of each scene, a row for each cell.
ConstImages cell_grads(const PoolProblem& problem, const Job& job);

Backend cpu_points();
Backend cpu_cells();
Backend cuda_points();
Backend cuda_cells();

}  // namespace bevops::roi_pool

// What the back ends of bev_pool share. Each entry joins a cell, a row of features and a depth.
// Both passes group the entries by what they write, so that every sum has one owner.
#pragma once

#include <optional>

#include "bevops/bev_pool.h"
#include "core/runtime/operator.h"
#include "core/views/index_vector.h"
#include "core/views/matrix.h"

namespace bevops::pooling {

// Where the inputs stand.
struct Form {
  explicit Form(const Schema& schema)
      : grad(position_of(schema, "grad")),
        features(position_of(schema, "features")),
        ranks_feat(position_of(schema, "ranks_feat")),
        ranks_bev(position_of(schema, "ranks_bev")),
        depth(position_of(schema, "depth")),
        ranks_depth(position_of(schema, "ranks_depth")) {}

  bool is_backward() const { return grad >= 0; }

  int grad, features, ranks_feat, ranks_bev, depth, ranks_depth;
};

inline const Form& form(const Call& call) { return form_of<Form>(call); }

struct Sizes {
  Sizes() = default;
  explicit Sizes(const Call& call);

  int64_t entries = 0;
  int64_t batch = 0;
  int64_t grid_cells = 0;  // of one batch element
  int64_t cells = 0;
  int64_t rows = 0;
  int64_t channels = 0;
  std::optional<int64_t> depths;
  DType real = DType::kFloat32;
};

// One index vector, whose values must be below `limit`.
struct Ranks : IndexVector {
  BEVOPS_HOST_DEVICE bool allows(int64_t rank) const {
    return static_cast<uint64_t>(rank) < static_cast<uint64_t>(limit);
  }

  int64_t limit = 0;
  const char* name = "";
};

struct Entries {
  Entries(const Job& job, const Sizes& sizes);

  Ranks cells, rows, depths;
  bool weighted;
  ConstMatrix depth;  // one column, so the plan must merge its axes
};

// A [B,C,Z,Y,X] array, as a matrix of cells by channels for each batch element.
template <class AnyArray>
auto grids_of(const AnyArray& array, const ArraySpec& spec) {
  return BasicImages{matrix_of(array, merged_stride(spec, 2, 4), spec.strides[1]), spec.strides[0]};
}

Backend cpu_forward();
Backend cpu_backward();
Backend cuda_forward();
Backend cuda_backward();

}  // namespace bevops::pooling

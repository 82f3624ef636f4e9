// What the back ends of bev_pool share. Each entry joins a cell, a row of features and a depth.
// Both passes group the entries by what they write, so that every sum has one owner.
#pragma once

#include <optional>

#include "bevops/bev_pool.h"
#include "core/index_vector.h"
#include "core/matrix.h"
#include "core/operator.h"

namespace bevops::pooling {

// The backward operator has the same inputs after `grad`.
struct Inputs {
  int grad = -1;
  int features = 0;
  int ranks_feat = 1;
  int ranks_bev = 2;
  int depth = 3;
  int ranks_depth = 4;
};
inline constexpr Inputs kForward{};
inline constexpr Inputs kBackward{0, 1, 2, 3, 4, 5};

struct Sizes {
  Sizes() = default;
  Sizes(const Call& call, Inputs inputs);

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
  Entries(const Job& job, Inputs inputs, const Sizes& sizes);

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

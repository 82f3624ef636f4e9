// What the back ends of scatter, segment and scatter_softmax share.
#pragma once

#include "bevops/scatter.h"
#include "core/reducing.h"
#include "core/runtime/operator.h"
#include "core/views/index_vector.h"

namespace bevops::scattering {

// What the three operators' options have between them.
struct Settings {
  Reduction reduce = Reduction::kSum;
  std::optional<int64_t> size;
  AnyOptions options;  // all of them
};

// Which operator this is, and where its inputs stand. Only a backward operator has `grad`.
struct Form {
  using Reader = Settings (*)(const Call&);

  Form(const Schema& schema, Reader settings)
      : settings(settings),
        by_offsets(position_of(schema, "ptr") >= 0),
        grad(position_of(schema, "grad")),
        values(grad + 1),
        index(grad + 2) {}

  Reader settings;
  bool by_offsets;
  int grad, values, index;
};

inline const Form& form(const Call& call) { return form_of<Form>(call); }

struct GroupingPlan : Plan {
  // Adds any copies that rows_in needs. Returns false if the index must first be read, and there
  // is nothing more to plan.
  bool describe(const Call& call, bool is_softmax);

  Extent source;
  std::optional<int64_t> groups;
  Reduction reduce = Reduction::kSum;
  DType total = DType::kFloat32;
};

// An input of any rank, as a matrix with a row for each index of its first axis.
inline ConstMatrix rows_in(const ArrayView& array) {
  return matrix_of(array, array.strides[0], merged_stride(array, 1, array.rank() - 1));
}

Reduced reduced_in(const GroupingPlan& plan, const Job& job);

// Makes the call again, for groups up to the largest index. As unsigned, a negative one is huge.
void run_with_size(Job& job, std::optional<uint64_t> largest_index);

// Offsets rise, and stay within the rows.
BEVOPS_HOST_DEVICE inline bool is_valid_offset(const IndexVector& offsets, int64_t i,
                                               int64_t rows) {
  return offsets[i] >= (i > 0 ? offsets[i - 1] : 0) && offsets[i] <= rows;
}

// Of an index on the host.
void check_index(const Call& call, const IndexVector& index, Range rows, int64_t groups);

Backend cpu_reduce();
Backend cpu_spread();
Backend cpu_softmax();
Backend cuda_reduce();
Backend cuda_spread();
Backend cuda_softmax();

}  // namespace bevops::scattering

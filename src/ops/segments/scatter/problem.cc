#include "ops/segments/scatter/problem.h"

#include "core/fail.h"
#include "core/runtime/array_checks.h"
#include "core/runtime/real_type.h"
#include "core/schema/attributes.h"

namespace bevops::scattering {

bool GroupingPlan::describe(const Call& call, bool is_softmax) {
  const Form& inputs = form(call);
  const Settings settings = inputs.settings(call);
  const ArraySpec& values = call.input(inputs.values);
  reduce = settings.reduce;
  groups = settings.size;
  if (inputs.by_offsets) groups = call.input(inputs.index).shape[0] - 1;
  if (inputs.grad >= 0 && !is_softmax) groups = call.input(inputs.grad).shape[0];
  total = is_integer(values.dtype) ? DType::kInt64 : real_type_of(call);
  source = {values.shape[0], 1};
  for (int axis = 1; axis < values.rank(); ++axis)
    source.columns = checked_product(source.columns, values.shape[axis]);
  variant = "size_from_index";
  if (!groups) return false;

  if (inputs.grad >= 0) with_merged_axes(*this, call, inputs.grad, 1, values.rank() - 1);
  if (inputs.grad < 0 || is_softmax || is_extreme(reduce))
    with_merged_axes(*this, call, inputs.values, 1, values.rank() - 1);
  return true;
}

Reduced reduced_in(const GroupingPlan& plan, const Job& job) {
  Reduced reduced{matrix_of(job.outputs[0], plan.source.columns, 1)};
  if (job.outputs[1].spec.elements() > 0)
    reduced.winners = matrix_of(job.outputs[1], plan.source.columns, 1);
  return reduced;
}

void run_with_size(Job& job, std::optional<uint64_t> largest_index) {
  const Schema& schema = job.call.schema();
  if (largest_index > uint64_t{INT64_MAX})
    fail(schema.name, "index must be at least 0, got ", static_cast<int64_t>(*largest_index));
  AnyOptions options = form(job.call).settings(job.call).options;
  find_attribute(schema, "size")
      ->set(options, largest_index ? checked_sum(static_cast<int64_t>(*largest_index), 1) : 0);
  const Call sized(job.call.op(), job.call.inputs(), options);
  Context context = job.context;
  context.workspace = {};
  for (int i = 0; std::cmp_less(i, job.outputs.size()); ++i) {
    if (has_unknown_size(job.call.outputs()[i])) job.place_output(i, sized.outputs()[i]);
  }
  sized.run(job.outputs, context);
}

void check_index(const Call& call, const IndexVector& index, Range rows, int64_t groups) {
  // With no branch, so that the compiler puts it in vectors.
  const uint64_t signs = with_plain_indices(index, [=](auto plain) {
    uint64_t bits = 0;
    for (int64_t i = rows.begin; i < rows.end; ++i) {
      const auto group = static_cast<uint64_t>(int64_t{plain[i]});
      bits |= group | (groups - 1 - group);
    }
    return bits;
  });
  for (int64_t i = rows.begin; signs >> 63 != 0 && i < rows.end; ++i) {
    if (index[i] >= 0 && index[i] < groups) continue;
    fail(call.schema().name, "index must be at least 0 and below the size of ", groups, ", got ",
         index[i], " at row ", i);
  }
}

}  // namespace bevops::scattering

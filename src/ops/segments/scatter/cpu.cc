// scatter and segment on the CPU, and their gradients.
#include "cpu/spread.h"
#include "ops/segments/scatter/cpu_index.h"

namespace bevops::scattering {
namespace {

struct ReducePlan : GroupingPlan {
  RowGroupsPlan by_index;
  SegmentPlan segments;
  Region<int64_t> starts;  // unless the offsets are contiguous int64
};

void plan_reduce(ReducePlan& plan, const Call& call, const Platform& platform) {
  if (!plan.describe(call, false)) return;
  const int64_t groups = plan.groups.value();
  if (!form(call).by_offsets) {
    plan.by_index = {plan,    plan.source, groups, plan.total, call.outputs()[1].elements() > 0,
                     platform};
    return;
  }
  plan.segments = {plan, plan.source, plan.total,
                   SegmentPlan::workers_for(plan.source, groups, platform)};
  const ArraySpec& offsets = call.input(form(call).index);
  if (offsets.dtype != DType::kInt64 || offsets.strides[0] != 1)
    plan.starts = reserve<int64_t>(plan, groups + 1);
  plan.variant = "segments";
  plan.split = plan.segments.split_of(checked_sum(plan.source.rows, groups));
}

const int64_t* starts_of(const ReducePlan& plan, const Job& job) {
  const ArrayView& given = job.input(form(job.call).index);
  if (plan.starts.size() == 0) return given.as<int64_t>();
  int64_t* const starts = job.at(plan.starts);
  const IndexVector offsets(given);
  for_each_index({0, offsets.size}, [=](int64_t i) { starts[i] = offsets[i]; });
  return starts;
}

void reduce(const ReducePlan& plan, Job& job) {
  if (!plan.groups) return run_with_size_of_index(job);
  const ConstMatrix values = rows_in(job.input(form(job.call).values));
  if (form(job.call).by_offsets) {
    return reduce_segments(plan.segments, job, {*plan.groups, starts_of(plan, job)}, plan.reduce,
                           values, reduced_in(plan, job));
  }
  RowGroups(plan.by_index, job, checked_index(plan, job))
      .reduce(plan.reduce, values, reduced_in(plan, job));
}

struct GradientPlan : GroupingPlan {
  SpreadPlan spread;
  Region<int64_t> index;  // made from offsets
};

void plan_spread(GradientPlan& plan, const Call& call, const Platform& platform) {
  plan.describe(call, false);
  plan.spread = {plan, plan.source, plan.groups.value(), plan.total, plan.reduce, platform};
  if (form(call).by_offsets) plan.index = reserve<int64_t>(plan, plan.source.rows);
}

IndexVector index_from_offsets(const GradientPlan& plan, const Job& job) {
  const IndexVector offsets(job.input(form(job.call).index));
  int64_t* const index = job.at(plan.index);
  const int64_t last = offsets.size - 1;
  std::fill_n(index, offsets[0], -1);
  for_each_index({0, last},
                 [=](int64_t i) { std::fill(index + offsets[i], index + offsets[i + 1], i); });
  std::fill(index + offsets[last], index + plan.source.rows, -1);
  return IndexVector(ArrayView(index, {plan.source.rows}));
}

void spread(const GradientPlan& plan, Job& job) {
  const Form& inputs = form(job.call);
  spread_gradient(plan.spread, job,
                  inputs.by_offsets ? index_from_offsets(plan, job) : checked_index(plan, job),
                  rows_in(job.input(inputs.values)), rows_in(job.input(inputs.grad)),
                  matrix_of(job.outputs[0], plan.source.columns, 1));
}

}  // namespace

Backend cpu_reduce() { return make_backend<ReducePlan, plan_reduce, reduce>(); }
Backend cpu_spread() { return make_backend<GradientPlan, plan_spread, spread>(); }

}  // namespace bevops::scattering

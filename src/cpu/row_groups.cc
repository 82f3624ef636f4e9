#include "cpu/row_groups.h"

namespace bevops {

RowGroupsPlan::RowGroupsPlan(Plan& plan, Extent source, int64_t count, DType total,
                             bool finds_winners, const Platform& platform)
    : in_tables(source.columns <= TablePlan::kMostChannels) {
  if (in_tables) {
    tables = {plan, source, count, total, finds_winners, platform};
    plan.variant = "tables";
    // Passes over the tables may have more workers than there are parts.
    plan.split = {std::max(tables.parts.tasks, tables.workers), tables.workers};
    return;
  }
  groups = {plan, source.rows, {-1, count}, DType::kInt32, platform};
  rows = reserve<int64_t>(plan, source.rows);
  segments = {plan, source, total, SegmentPlan::workers_for(source, count, platform)};
  plan.variant = "sorted_groups";
  plan.split = segments.split_of(checked_sum(source.rows, count));
}

RowGroups::RowGroups(const RowGroupsPlan& plan, const Job& job, const IndexVector& index)
    : plan_(plan), job_(job), index_(index) {
  if (plan.in_tables) return;
  int64_t* const rows = job.at(plan.rows);
  const Groups groups = group_by<int32_t>(
      plan.groups, job, index, [index](int64_t row) { return index[row]; },
      [rows](Range range, auto place_of) {
        for_each_index(range, [=](int64_t row) { rows[place_of(row)] = row; });
      });
  segments_ = {plan.groups.keys.end, groups.starts, rows};
}

void RowGroups::reduce(Reduction reduction, ConstMatrix source, const Reduced& reduced) const {
  if (plan_.in_tables)
    return reduce_in_tables(plan_.tables, job_, index_, reduction, source, reduced);
  reduce_segments(plan_.segments, job_, segments_, reduction, source, reduced);
}

}  // namespace bevops

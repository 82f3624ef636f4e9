// Reduces rows by an index that comes in any order, on the CPU. Narrow rows go into tables, and
// wide ones are grouped and then reduced as segments.
#pragma once

#include "cpu/group_by.h"
#include "cpu/segments.h"
#include "cpu/tables.h"

namespace bevops {

struct RowGroupsPlan {
  RowGroupsPlan() = default;
  RowGroupsPlan(Plan& plan, Extent source, int64_t count, DType total, bool finds_winners,
                const Platform& platform);

  bool in_tables = false;
  TablePlan tables;
  GroupsPlan groups;
  Region<int64_t> rows;  // by group
  SegmentPlan segments;
};

class RowGroups {
 public:
  // Each index is a group's number, or -1 for a row that is in none.
  RowGroups(const RowGroupsPlan& plan, const Job& job, const IndexVector& index);

  void reduce(Reduction reduction, ConstMatrix source, const Reduced& reduced) const;

 private:
  const RowGroupsPlan& plan_;
  const Job& job_;
  IndexVector index_;
  Segments segments_;
};

}  // namespace bevops

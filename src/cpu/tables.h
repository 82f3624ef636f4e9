// Reduces narrow rows by an index, with no sort: each is folded into its group's row of a table.
// Each part of the rows has a table of its own, and the shapes alone set the parts.
#pragma once

#include "core/reducing.h"
#include "core/runtime/job.h"
#include "core/views/index_vector.h"

namespace bevops {

struct TablePlan {
  // Sorting a row costs about as much as folding this many channels.
  static constexpr int64_t kMostChannels = 16;
  static constexpr int64_t kTileRows = 256;

  TablePlan() = default;
  TablePlan(Plan& plan, Extent source, int64_t groups, DType total, bool finds_winners,
            const Platform& platform);

  DType total = DType::kFloat32;
  int64_t channels = 0;
  int64_t groups = 0;
  Split parts;
  int64_t workers = 1;                  // for passes over the tables
  NumberRegion totals, sizes, winners;  // for each part
  NumberRegion rows;                    // a tile for each worker
  Region<int64_t> keys;                 // the same
};

// A row whose index is -1 is in no group.
void reduce_in_tables(const TablePlan& plan, const Job& job, const IndexVector& index,
                      Reduction reduction, ConstMatrix source, const Reduced& reduced);

}  // namespace bevops

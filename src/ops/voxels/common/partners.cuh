// The rows that a table joins to each target, on CUDA.
#pragma once

#include "cuda/divisor.cuh"
#include "cuda/group_by.h"
#include "cuda/launch.cuh"
#include "ops/voxels/common/table.h"

namespace bevops::gpu {

using sparse::Direction;
using sparse::Table;

// For one tap, a target has count() partners in a fixed order. Along the table, some may be -1.
struct Partners {
  __device__ int64_t count(int64_t target, int64_t tap) const {
    if (starts == nullptr) return repeats;
    return starts[(target * taps) + tap + 1] - starts[(target * taps) + tap];
  }

  // Its place among the table's entries.
  __device__ int64_t entry(int64_t target, int64_t tap, int64_t i) const {
    if (starts == nullptr) return (((target * repeats) + i) * taps) + tap;
    return order[starts[(target * taps) + tap] + i];
  }

  __device__ int64_t partner(int64_t target, int64_t tap, int64_t i) const {
    const int64_t place = entry(target, tap, i);
    if (starts != nullptr) return columns.divide(place).quotient;
    const int64_t named = entries[place];
    BEVOPS_DEVICE_ASSERT(named >= -1 && named < named_rows,
                         "neighbors must be from -1 to the last row");
    return named;
  }

  IndexVector entries;
  int64_t taps;
  int64_t repeats;  // columns for each tap
  int64_t named_rows;
  Divisor columns;
  // Against the table: its entries, grouped by the row that they name and by their tap.
  const uint32_t* starts = nullptr;
  const uint32_t* order = nullptr;
};

struct PartnersPlan {
  PartnersPlan() = default;
  PartnersPlan(Plan& plan, const Call& call, const Table& table, Direction direction);

  Table table;
  Direction direction = Direction::kAlong;
  Region<int64_t> keys;
  GroupsPlan groups;
};

inline Partners partners_along(const Table& table, const Job& job) {
  return {table.entries(job), table.taps, table.columns / table.taps, table.named_rows,
          table.columns};
}

Partners find_partners(const PartnersPlan& plan, const Job& job);

}  // namespace bevops::gpu

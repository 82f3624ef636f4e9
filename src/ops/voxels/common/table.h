// The table of neighbours, as sparse_conv and sparse_pool read it on either back end.
#pragma once

#include "core/fail.h"
#include "core/runtime/operator.h"
#include "core/runtime/real_type.h"
#include "core/runtime/scenes.h"
#include "core/views/dispatch.h"
#include "core/views/index_vector.h"

namespace bevops::sparse {

// A kernel of 32 along each of four axes.
inline constexpr int64_t kMaxTaps = 1 << 20;

// Each entry that is not -1 joins its own row to the row that it names.
enum class Direction : uint8_t {
  kAlong,    // results belong to the table's rows
  kAgainst,  // results belong to the named rows
};

inline Direction opposite(Direction direction) {
  return direction == Direction::kAlong ? Direction::kAgainst : Direction::kAlong;
}

struct Table {
  Table() = default;
  // Adds to the plan any copy that `entries` needs.
  Table(Plan& plan, const Call& call, int input, int64_t taps, int64_t named_rows)
      : input(input),
        rows(call.input(input).shape[0]),
        columns(call.input(input).shape[1]),
        taps(taps),
        named_rows(named_rows) {
    check_point_count(call, input, rows);
    if (named_rows > kMaxPoints)
      fail(call.schema().name, "expected at most ", kMaxPoints, " rows, got ", named_rows);
    with_merged_axes(plan, call, input, 0, 1);
  }

  BEVOPS_HOST_DEVICE int64_t size() const { return rows * columns; }
  int64_t targets(Direction direction) const {
    return direction == Direction::kAlong ? rows : named_rows;
  }

  // Row by row.
  IndexVector entries(const Job& job) const {
    const ArrayView& given = job.input(input);
    return IndexVector(
        ArrayView({given.dtype, {size()}, {merged_stride(given, 0, 1)}}, given.data));
  }

  int input = 0;
  int64_t rows = 0;
  int64_t columns = 0;  // column j is tap j % taps
  int64_t taps = 1;
  int64_t named_rows = 0;
};

}  // namespace bevops::sparse

// Matrix products whose rows are gathered where they lie. No product is wasted, and the order of
// sums is fixed. All matrices are of one real type with unit column stride, but for pack_panels's
// source. Rows of sums are padded to whole panels.
#pragma once

#include <cstdint>
#include <span>

#include "core/views/matrix.h"
#include "cpu/lanes.h"

namespace bevops {

// Weights are held as panels of this many columns, one after another, so that a kernel reads each
// as one stream.
inline constexpr int64_t kPanelColumns = kMaxLanes;

inline int64_t in_whole_panels(int64_t columns) { return round_up(columns, kPanelColumns); }

// `panels` has room for extent.rows * in_whole_panels(extent.columns) numbers of type `real`.
void pack_panels(ConstMatrix weights, Extent extent, std::byte* panels, DType real);

struct RowPair {
  int32_t target;
  int32_t source;
};

// For each pair in order, sums[target - first_target] += source[source] * weights.
void add_gathered_products(std::span<const RowPair> pairs, ConstMatrix source,
                           const std::byte* panels, Extent weights, Matrix sums,
                           int64_t first_target);

// sums += left * weights, for `rows` rows of a `left` that may have any strides.
void add_products(ConstMatrix left, int64_t rows, const std::byte* panels, Extent weights,
                  Matrix sums);

// sums += transpose(left) * right, over `count` rows of each. `right` is padded as `sums` is.
void add_outer_products(ConstMatrix left, ConstMatrix right, int64_t count, Matrix sums,
                        Extent extent);

}  // namespace bevops

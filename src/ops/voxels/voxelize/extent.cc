#include "ops/voxels/voxelize/extent.h"

#include <array>
#include <charconv>
#include <cmath>
#include <limits>

namespace bevops::voxels {
namespace {

// No more of a cell than this is put down to rounding, however coarse the numbers are.
constexpr double kMostRounding = 1.0 / 64;

// The decimal that a number from a float32 array was written as. Any other is left as it is.
double as_written(double number) {
  const auto narrow = static_cast<float>(number);
  if (narrow != number) return number;
  std::array<char, 32> text{};
  const char* const end = std::to_chars(text.data(), text.data() + text.size(), narrow).ptr;
  std::from_chars(text.data(), end, number);
  return number;
}

struct Span {
  static Span of(const VoxelGrid& grid, int axis) {
    return {grid.point_range.at(axis), grid.point_range.at(3 + axis), grid.voxel_size.at(axis)};
  }

  double quotient() const { return (high - low) / size; }

  bool nearly_spans(double cells) const {
    if (std::abs(quotient() - cells) > kMostRounding) return false;
    return spans_in_double(cells) ||
           Span{as_written(low), as_written(high), as_written(size)}.spans_in_double(cells);
  }

  // The bounds, the size, the difference and the quotient are each off by up to half an epsilon.
  bool spans_in_double(double cells) const {
    return std::abs(quotient() - cells) <=
           2 * std::numeric_limits<double>::epsilon() * (std::abs(low) + std::abs(high)) / size;
  }

  double low;
  double high;
  double size;
};

}  // namespace

double cells_along(const VoxelGrid& grid, int axis) {
  const Span span = Span::of(grid, axis);
  const double cells = std::round(span.quotient());
  return span.nearly_spans(cells + 0.5) ? cells + 1 : cells;
}

double end_along(const VoxelGrid& grid, int axis) {
  const Span span = Span::of(grid, axis);
  const double cells = cells_along(grid, axis);
  return span.nearly_spans(cells) ? span.high : span.low + (cells * span.size);
}

}  // namespace bevops::voxels

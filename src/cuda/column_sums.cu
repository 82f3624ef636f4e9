#include "cuda/column_sums.h"

#include "cuda/elements.cuh"
#include "cuda/image_finder.cuh"
#include "cuda/launch.cuh"

namespace bevops::gpu {
namespace {

// A thread adds one column over one part of the rows. `sums` has a row for each part.
struct AddRows {
  ConstImageFinder source;
  Divisor rows_per_image;
  int64_t rows;
  Parts parts;
  Divisor columns;
  Matrix sums;

  __device__ void operator()(int64_t block) const {
    const auto [part, column] = columns.divide(thread_in_grid(block));
    if (part >= parts.count) return;
    double sum = 0;
    for (int64_t row = part * parts.length; row < std::min((part + 1) * parts.length, rows);
         ++row) {
      const Divisor::Result place = rows_per_image.divide(row);
      sum += load<double>(source[place.quotient], place.remainder, column);
    }
    store(sums, part, column, sum);
  }
};

}  // namespace

void add_parts(const Job& job, const NumberRegion& sums, int64_t parts, const Array& output) {
  const int64_t size = output.spec.elements();
  const ConstImages source{{job.bytes_at(sums), sums.dtype, size, 1}};
  launch(job, AddRows{source, parts, parts, {parts, parts}, size, matrix_of(output, size, 1)},
         blocks_for(size));
}

ColumnSums::ColumnSums(Plan& plan, int64_t images, Extent extent)
    : images_(images), extent_(extent) {
  const Parts parts(checked_product(images, extent.rows), kLeastRowsPerPart);
  sums_ = reserve(plan, DType::kFloat64, checked_product(parts.count, extent.columns));
}

void ColumnSums::run(const Job& job, const ConstImages& source, const Array& output) const {
  const int64_t rows = images_ * extent_.rows;
  const Parts parts(rows, kLeastRowsPerPart);
  launch(job,
         AddRows{source, extent_.rows, rows, parts, extent_.columns,
                 matrix_of(job.at<double>(sums_), extent_.columns)},
         blocks_for(parts.count * extent_.columns));
  add_parts(job, sums_, parts.count, output);
}

}  // namespace bevops::gpu

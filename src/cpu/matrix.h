// Moves tiles between the caller's arrays, of any type and strides, and a kernel's scratch, where
// they are float or double with unit stride. So kernels need not be compiled for each type.
#pragma once

#include <cstdint>

#include "core/views/matrix.h"

namespace bevops {

// Sets to +0 a matrix whose columns have unit stride.
void clear_matrix(Matrix matrix, Extent extent);

// Asks for a tile that will soon be read, so that it arrives during other work.
void prefetch_matrix(ConstMatrix matrix, Extent extent);

// Converts as it copies. Integers go to any type that is not half, and floats to floats.
void copy_matrix(ConstMatrix from, Matrix to, Extent extent);

// Copies into scratch rows, and fills each with zeros up to the next. Rows are 1 element apart or
// a multiple of 4, and at least as wide a type as `from`. Planar sources are transposed in vectors.
void load_rows(ConstMatrix from, Matrix scratch, Extent extent);

// The reverse of load_rows.
void store_rows(ConstMatrix scratch, Matrix to, Extent extent);

// Like load_rows, but scratch row i is row picks[i] of `from`.
void load_picked_rows(ConstMatrix from, const int64_t* picks, Matrix scratch, Extent extent);

// Copies rows picks[i] of `scratch` to the same rows of `to`.
void store_picked_rows(ConstMatrix scratch, const int64_t* picks, Matrix to, Extent extent);

}  // namespace bevops

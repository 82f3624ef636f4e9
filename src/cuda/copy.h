// Copies on the job's stream.
#pragma once

#include <cstdint>

#include "core/runtime/job.h"
#include "core/views/matrix.h"

namespace bevops::gpu {

// Converts and transposes, with coalesced reads and writes. Columns of `to` from extent.columns up
// to `padded_columns` become 0.
void copy_images(const Job& job, const ConstImages& from, const Images& to, int64_t images,
                 Extent extent, int64_t padded_columns = 0);

// These wait for the stream.
void copy_to_host(const Job& job, const void* from, void* to, size_t bytes);

template <class T>
T read_on_host(const Job& job, const T* value) {
  T copy{};
  copy_to_host(job, value, &copy, sizeof copy);
  return copy;
}

}  // namespace bevops::gpu

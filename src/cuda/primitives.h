// Whole-array steps that several operators take, all on the job's stream.
#pragma once

#include <cstdint>

#include "core/job.h"
#include "core/matrix.h"

namespace bevops::gpu {

// Converts and transposes, with coalesced reads and writes. Columns of `to` from extent.columns up
// to `padded_columns` become 0.
void copy_images(const Job& job, const ConstImages& from, const Images& to, int64_t images,
                 Extent extent, int64_t padded_columns = 0);

// What CUB needs beside the arrays, to sort or scan up to `count` items.
Region reserve_scratch(Plan& plan, int64_t count);

void running_sum(const Job& job, Region scratch, int64_t* values, int64_t count);

// Two arrays for keys and two for values; a sort goes back and forth between them.
template <class Key>
struct SortArrays {
  Key* keys[2];
  uint32_t* values[2];
  Region scratch;
};

struct SortPlan {
  SortPlan() = default;
  SortPlan(Plan& plan, int64_t count, int64_t key_bytes);

  template <class Key>
  SortArrays<Key> arrays(const Job& job) const {
    return {{job.at<Key>(keys, 0), job.at<Key>(keys, 1)},
            {job.at<uint32_t>(values, 0), job.at<uint32_t>(values, 1)},
            scratch};
  }

  Region keys, values, scratch;
};

template <class Key>
struct SortedPairs {
  const Key* keys;
  const uint32_t* values;
};

// A stable sort of keys[0] and values[0], for keys no larger than `largest`.
template <class Key>
SortedPairs<Key> sort_pairs(const Job& job, SortArrays<Key> arrays, int64_t count, Key largest);

// These wait for the stream.
void copy_to_host(const Job& job, const void* from, void* to, size_t bytes);

template <class T>
T read_on_host(const Job& job, const T* value) {
  T copy{};
  copy_to_host(job, value, &copy, sizeof copy);
  return copy;
}

}  // namespace bevops::gpu

// CUB's radix sort and running sum, on the job's stream and in its workspace.
#pragma once

#include <cstdint>

#include "core/runtime/job.h"

namespace bevops::gpu {

// What CUB needs beside the arrays, to sort or scan up to `count` items.
Region<std::byte> reserve_scratch(Plan& plan, int64_t count);

void running_sum(const Job& job, Region<std::byte> scratch, int64_t* values, int64_t count);

// Two arrays for keys and two for values; a sort goes back and forth between them.
template <class Key>
struct SortArrays {
  Key* keys[2];
  uint32_t* values[2];
  Region<std::byte> scratch;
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

  NumberRegion keys;
  Region<uint32_t> values;
  Region<std::byte> scratch;
};

template <class Key>
struct SortedPairs {
  const Key* keys;
  const uint32_t* values;
};

// A stable sort of keys[0] and values[0], for keys no larger than `largest`.
template <class Key>
SortedPairs<Key> sort_pairs(const Job& job, SortArrays<Key> arrays, int64_t count, Key largest);

}  // namespace bevops::gpu

#pragma once

#include <algorithm>
#include <cstring>

#include "core/runtime/job.h"

namespace bevops {

inline void clear_in_parallel(const Job& job, void* data, int64_t bytes) {
  constexpr int64_t kBytesPerTask = 1 << 18;
  constexpr double kCyclesPerByte = 0.1;
  const Split split =
      split_tasks(ceil_div(bytes, kBytesPerTask), approximate_product(bytes, kCyclesPerByte),
                  {job.context.executor->threads()});
  job.for_each_task(split, [&](int64_t /*worker*/, int64_t task) {
    const Range range = piece(task, kBytesPerTask, bytes);
    std::memset(static_cast<std::byte*>(data) + range.begin, 0, range.size());
  });
}

}  // namespace bevops

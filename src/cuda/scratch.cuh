#pragma once

#include "core/memory.h"
#include "cuda/launch.cuh"

namespace bevops::gpu {

// Calls step(scratch, bytes) as CUB asks: once for the size, and once to run.
template <class Step>
void with_scratch(const Job& job, const char* action, Step step) {
  size_t bytes = 0;
  check(step(nullptr, bytes), action);
  const int64_t words = static_cast<int64_t>(bytes / sizeof(int64_t)) + 1;
  const Array scratch = allocate(job.context, {DType::kInt64, {words}, {}, job.call.device()});
  check(step(scratch.data, bytes), action);
}

}  // namespace bevops::gpu

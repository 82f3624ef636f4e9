// The machine that a plan is made for, and what this build can use of the present one.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "bevops/array.h"

namespace bevops {

struct Platform {
  int cores = 1;                        // threads, or a GPU's multiprocessors
  int64_t fast_memory_bytes = 1 << 18;  // per core: L2 cache, shared memory or a scratchpad
  int vector_bytes = 16;

  // A device of this machine. The CPU has as many cores as the default executor has threads.
  static Platform of(Device device = {});
};

std::string_view version();

// The instruction sets that both this build and this CPU have, best first: "AVX3", "AVX2", "SSE4".
std::vector<std::string> vector_targets();
std::string vector_target();
// Holds every later call to one of vector_targets(). Not safe while operators run.
void set_vector_target(std::string_view name);

// One line that says whether CUDA is built in, and which devices it sees.
std::string cuda_state();

}  // namespace bevops

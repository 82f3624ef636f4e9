// How a call will run: a pure function of its shapes, types, strides, options and a Platform.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "bevops/array.h"

namespace bevops {

struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
};

// Tasks shared out between workers, as evenly as whole tasks allow.
// A worker that has finished its own range helps with the others'.
struct Split {
  int64_t tasks = 0;
  int64_t workers = 1;

  Range range(int64_t worker) const {
    const auto start = [this](int64_t w) {
      return (w * (tasks / workers)) + std::min(w, tasks % workers);
    };
    return {start(worker), start(worker + 1)};
  }
};

// Each operator extends this with the choices that only its kernels read.
struct Plan {
  Plan() = default;
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  virtual ~Plan() = default;

  struct Tile {
    std::string_view axis;
    int64_t size = 0;
  };
  // An input whose layout the kernel cannot walk, or metadata on another device, is first copied
  // into the workspace.
  struct StagedInput {
    int input = 0;
    int64_t offset = 0;
    Dims shape;  // of the copy, which holds a broadcast axis once
  };

  // Under AddressSanitizer, the gaps after a region's copies, which a call poisons.
  struct Gaps {
    int64_t offset = 0;
    int64_t pitch = 0;
    int64_t count = 0;
  };

  std::string_view variant;
  Split split;
  std::vector<Tile> tile;
  int64_t tile_bytes = 0;  // the fast memory that a worker needs for one tile
  int64_t workspace_bytes = 0;
  bool sparse_workspace = false;  // sized for the worst case, and mostly left untouched
  std::vector<StagedInput> staged;
  std::vector<Gaps> gaps;
  uint64_t fingerprint = 0;  // of the call that it was made for
};

}  // namespace bevops

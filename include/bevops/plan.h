// How a call will run: a pure function of its shapes, types, strides, options and a Platform.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "bevops/array.h"
#include "bevops/platform.h"

namespace bevops {

class Call;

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
  PerAxis<Tile> tile;
  int64_t tile_bytes = 0;  // the fast memory that a worker needs for one tile
  int64_t workspace_bytes = 0;
  int64_t list_bytes = 0;  // the end of the workspace, for lists whose length follows the data
  bool sparse_workspace = false;  // sized for the worst case, and mostly left untouched
  PerArray<StagedInput> staged;
  InlineList<Gaps, 48> gaps;
  // What it was made for. The call's data is never read.
  std::shared_ptr<const Call> capacity;
  Platform platform;
};

}  // namespace bevops

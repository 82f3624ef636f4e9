// What a call borrows from its caller: threads, memory and a CUDA stream.
#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "bevops/array.h"
#include "bevops/executor.h"

namespace bevops {

class Allocator {
 public:
  virtual ~Allocator() = default;

  // Uninitialised memory for a dense array. `stream` is the stream that will write it.
  virtual Array allocate(const ArraySpec& spec, void* stream) = 0;
  // The same for an operator's output, with its place in the schema.
  virtual Array allocate_output(int /*index*/, const ArraySpec& spec, void* stream) {
    return allocate(spec, stream);
  }
};

// The heap, with huge pages for large arrays; on CUDA, the stream-ordered allocator.
Allocator& default_allocator();

inline constexpr size_t kWorkspaceAlignment = 64;

struct Context {
  Executor* executor = &default_executor();
  Allocator* allocator = &default_allocator();
  // Plan::workspace_bytes on the call's device, aligned to kWorkspaceAlignment.
  // If it is empty, the call allocates one.
  std::span<std::byte> workspace;
  void* stream = nullptr;  // a cudaStream_t
  // Called on the calling thread about every 50 ms of a CPU call, provided that the executor gives
  // that thread a worker. What it throws ends the call, whose outputs are then partly written.
  std::function<void()> poll;
};

}  // namespace bevops

#include "scheduler.h"

#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <boost/context/detail/fcontext.hpp>
#include <cstdlib>
#include <memory>
#include <span>
#include <vector>

#include "cuda_runtime.h"

namespace bevops::gpu {
alignas(16) unsigned char block_memory[48 << 10];
}  // namespace bevops::gpu

namespace cuda_on_host {
namespace {

// The bare switch, since a failed kernel's fibers are dropped where they stand, with no unwinding.
namespace fibers = boost::context::detail;

constexpr unsigned kWarp = 32;
constexpr size_t kStackBytes = 48 << 10;

enum class Status : uint8_t { kNew, kReady, kInWarpCall, kAtBarrier, kDone, kStopped };

struct Thread {
  Status status = Status::kNew;
  unsigned mask = 0;
  uint64_t given = 0;
  std::array<uint64_t, kWarp> received{};
  fibers::fcontext_t context = nullptr;
  std::array<std::byte, kStackBytes> stack;
};

class Scheduler {
 public:
  void run_block(unsigned count, const std::function<void()>& kernel) {
    kernel_ = &kernel;
    while (threads_.size() < count) threads_.push_back(std::make_unique<Thread>());
    const std::span block(threads_.data(), count);
    for (const auto& thread : block) {
      if (thread->status != Status::kDone)
        ASAN_UNPOISON_MEMORY_REGION(thread->stack.data(), kStackBytes);
      thread->status = Status::kNew;
    }
    const auto any = [block](Status status) {
      return std::ranges::any_of(block,
                                 [status](const auto& thread) { return thread->status == status; });
    };
    do {
      for (const auto& thread : block) {
        if (thread->status == Status::kAtBarrier) thread->status = Status::kReady;
      }
      for (unsigned warp = 0; warp < count / kWarp; ++warp) run_warp(ordered(warp, count / kWarp));
      if (state().failure.empty() && any(Status::kInWarpCall))
        state().failure = "a warp waits for a lane that never comes";
    } while (state().failure.empty() && any(Status::kAtBarrier));
  }

  std::array<uint64_t, kWarp> exchange(unsigned mask, uint64_t value) {
    Thread& self = *threads_[threadIdx.x];
    if ((mask >> (threadIdx.x % kWarp)) % 2 == 0) stop_kernel("a lane is not in its own mask");
    self.mask = mask;
    self.given = value;
    self.status = Status::kInWarpCall;
    release_if_complete(threadIdx.x / kWarp * kWarp, mask);
    // Even the last to arrive gives way, so that lanes go on in the chosen order.
    pause(self.status);
    return self.received;
  }

  void pause(Status status) {
    Thread& self = *threads_[threadIdx.x];
    self.status = status;
    home_ = fibers::jump_fcontext(home_, nullptr).fctx;
  }

 private:
  static unsigned ordered(unsigned index, unsigned count) {
    return state().order == Order::kForward ? index : count - 1 - index;
  }

  void release_if_complete(unsigned first, unsigned mask) {
    std::array<uint64_t, kWarp> values{};
    for (unsigned lane = 0; lane < kWarp; ++lane) {
      if ((mask >> lane) % 2 == 0) continue;
      const Thread& thread = *threads_[first + lane];
      if (thread.status != Status::kInWarpCall || thread.mask != mask) return;
      values.at(lane) = thread.given;
    }
    for (unsigned lane = 0; lane < kWarp; ++lane) {
      if ((mask >> lane) % 2 == 0) continue;
      threads_[first + lane]->received = values;
      threads_[first + lane]->status = Status::kReady;
    }
  }

  void run_warp(unsigned warp) {
    for (bool progress = true; progress;) {
      progress = false;
      for (unsigned lane = 0; lane < kWarp && state().failure.empty(); ++lane) {
        threadIdx.x = (warp * kWarp) + ordered(lane, kWarp);
        Thread& thread = *threads_[threadIdx.x];
        if (thread.status > Status::kReady) continue;
        if (thread.status == Status::kNew) start(thread);
        thread.context = fibers::jump_fcontext(thread.context, nullptr).fctx;
        progress = true;
      }
    }
  }

  static void start(Thread& thread);

  std::vector<std::unique_ptr<Thread>> threads_;
  const std::function<void()>* kernel_ = nullptr;
  fibers::fcontext_t home_ = nullptr;
};

Scheduler& scheduler() {
  static Scheduler instance;
  return instance;
}

void Scheduler::start(Thread& thread) {
  thread.context = fibers::make_fcontext(thread.stack.data() + kStackBytes, kStackBytes,
                                         [](fibers::transfer_t from) {
                                           scheduler().home_ = from.fctx;
                                           (*scheduler().kernel_)();
                                           scheduler().pause(Status::kDone);
                                         });
}

}  // namespace

State& state() {
  static State instance;
  return instance;
}

void run_grid(unsigned blocks, unsigned threads, size_t shared_bytes,
              const std::function<void()>& kernel) {
  const std::span memory(bevops::gpu::block_memory);
  ASAN_POISON_MEMORY_REGION(memory.data() + shared_bytes, memory.size() - shared_bytes);
  for (unsigned block = 0; block < blocks && state().failure.empty(); ++block) {
    blockIdx.x = state().order == Order::kForward ? block : blocks - 1 - block;
    std::ranges::fill(memory.first(shared_bytes), 0xFF);
    scheduler().run_block(threads, kernel);
  }
  ASAN_UNPOISON_MEMORY_REGION(memory.data(), memory.size());
}

std::array<uint64_t, 32> exchange(unsigned mask, uint64_t value) {
  return scheduler().exchange(mask, value);
}

void block_barrier() { scheduler().pause(Status::kAtBarrier); }

void stop_kernel(const char* reason) {
  state().failure = reason;
  scheduler().pause(Status::kStopped);
  std::abort();
}

}  // namespace cuda_on_host

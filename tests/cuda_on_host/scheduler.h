// Runs a kernel's threads as fibers on the CPU, one block at a time. This checks logic, indexing
// and barriers. It says nothing of memory ordering or speed.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace cuda_on_host {

// Each thread runs for as long as it can, so a missing barrier shows in one order or the other.
enum class Order : uint8_t { kForward, kBackward };

struct State {
  Order order = Order::kForward;
  void* stream = nullptr;  // work on any other fails
  bool capturing = false;  // and then so do copies from the host and synchronisation
  std::string failure;     // lasts, as a device-side assertion does
  // The devices whose contexts are pushed. With none, device 0 is current, and must stay untouched.
  std::vector<int> contexts;
  int retained = 0;
  // A copy from the host reads its source as late as CUDA may: when later work needs it.
  std::function<void()> late_copy;
};

State& state();

// Shared memory starts as NaN in each block, and has no more bytes than were asked for.
void run_grid(unsigned blocks, unsigned threads, size_t shared_bytes,
              const std::function<void()>& kernel);

// Waits for the lanes in `mask`, and returns what each of them gave.
std::array<uint64_t, 32> exchange(unsigned mask, uint64_t value);
void block_barrier();
[[noreturn]] void stop_kernel(const char* reason);

}  // namespace cuda_on_host

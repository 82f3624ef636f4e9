// Lets Context::poll end a long CPU call.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <thread>

#include "bevops/plan.h"

namespace bevops {

// Throws if the call that this thread works for must end. It takes a few nanoseconds, and runs
// before every task, so a kernel needs it only inside a task that can be long.
void checkpoint();

// For a step that may be too short to bear even that: about `numbers` will be read or written.
inline void checkpoint_before(int64_t numbers) {
  if (numbers >= 1 << 13) checkpoint();
}

// Calls visit(stretch) for stretches that cover a pass over `range`, with checkpoints between.
template <class Visit>
[[gnu::always_inline]] inline void for_each_stretch(Range range, Visit visit) {
  constexpr int64_t kLength = 1 << 20;
  for (int64_t first = range.begin; first < range.end; first += kLength) {
    if (first > range.begin) checkpoint();
    visit(Range{first, std::min(first + kLength, range.end)});
  }
}

// The same, with visit(index).
template <class Visit>
[[gnu::always_inline]] inline void for_each_index(Range range, Visit visit) {
  for_each_stretch(range, [&](Range stretch) {
    for (int64_t i = stretch.begin; i < stretch.end; ++i) visit(i);
  });
}

// One call's state. It is made on the calling thread, which alone polls.
class Interruption {
 public:
  static constexpr std::chrono::milliseconds kPollPeriod{50};

  // Makes this thread's checkpoints follow an interruption, or none, while it lives.
  class Scope {
   public:
    explicit Scope(Interruption* interruption);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    Interruption* before_;
  };

  explicit Interruption(const std::function<void()>& poll) : poll_(poll) {}

  static Interruption* current();
  bool is_polled_by_this_thread() const { return std::this_thread::get_id() == caller_; }
  void check();

 private:
  const std::function<void()>& poll_;
  std::thread::id caller_ = std::this_thread::get_id();
  std::chrono::nanoseconds next_poll_{};
  std::exception_ptr reason_;
  std::atomic<bool> stopped_ = false;
};

}  // namespace bevops

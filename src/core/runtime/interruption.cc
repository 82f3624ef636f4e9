#include "core/runtime/interruption.h"

#include <ctime>
#include <utility>

namespace bevops {
namespace {

thread_local Interruption* followed = nullptr;

// A few milliseconds coarse, and so several times quicker to read than steady_clock.
std::chrono::nanoseconds coarse_time() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

void checkpoint() {
  if (followed != nullptr) followed->check();
}

Interruption::Scope::Scope(Interruption* interruption)
    : before_(std::exchange(followed, interruption)) {}

Interruption::Scope::~Scope() { followed = before_; }

Interruption* Interruption::current() { return followed; }

void Interruption::check() {
  if (stopped_) std::rethrow_exception(reason_);
  if (!is_polled_by_this_thread()) return;
  const std::chrono::nanoseconds now = coarse_time();
  if (now < next_poll_) return;
  // The first check only starts the clock, so a short call is never polled.
  if (std::exchange(next_poll_, now + kPollPeriod).count() == 0) return;
  try {
    poll_();
  } catch (...) {
    reason_ = std::current_exception();
    stopped_ = true;
    throw;
  }
}

}  // namespace bevops

#include "gil.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include "shutdown.h"

namespace bevops::python {
namespace {

using Clock = std::chrono::steady_clock;

// The GIL comes at once unless another thread is running Python, and then after some 5 ms. Polls
// are spaced to keep that wait to a hundredth of one thread's time.
constexpr int kWorkPerWait = 100;
constexpr std::chrono::milliseconds kLongestBetweenPolls{500};

bool handles_signals() { return syscall(SYS_gettid) == getpid(); }

}  // namespace

ReleasedGil::ReleasedGil() : state_(PyEval_SaveThread()) { note_calling_thread(); }

void ReleasedGil::acquire() const {
  if (must_park()) park();
  // Shutdown may yet begin while this thread waits, and unwind it from inside the wait.
  std::unique_ptr<PyThreadState, decltype([](PyThreadState*) { park(); })> if_unwound(state_);
  PyEval_RestoreThread(state_);
  std::ignore = if_unwound.release();
}

void ReleasedGil::poll() {
  if (must_park()) throw Interrupted();
  const Clock::time_point start = Clock::now();
  if (start < next_poll_ || !handles_signals()) return;
  const Held held(*this);
  const Clock::time_point now = Clock::now();
  next_poll_ = now + std::min<Clock::duration>(kWorkPerWait * (now - start), kLongestBetweenPolls);
  if (PyErr_CheckSignals() != 0) throw Interrupted();
}

}  // namespace bevops::python

#include "shutdown.h"

#include <nanobind/nanobind.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>
#include <utility>

namespace bevops::python {
namespace {

namespace nb = nanobind;

// A thread that loops on calls needs far less. One that has gone idle uses it all.
constexpr std::chrono::milliseconds kTimeToPark{200};

std::atomic<std::thread::id> closing_thread;
std::atomic<int> calling_threads = 0;

class CallingThread {
 public:
  CallingThread() = default;
  CallingThread(const CallingThread&) = delete;
  CallingThread& operator=(const CallingThread&) = delete;
  ~CallingThread() { set_counted(false); }

  void set_counted(bool counted) {
    if (std::exchange(counted_, counted) != counted) calling_threads += counted ? 1 : -1;
  }

 private:
  bool counted_ = false;
};

thread_local CallingThread this_caller;

void forget_other_threads() {
  this_caller.set_counted(false);
  calling_threads = 0;
}

void park_other_threads() {
  closing_thread = std::this_thread::get_id();
  this_caller.set_counted(false);
  if (calling_threads == 0) return;
  const nb::gil_scoped_release no_gil;
  const auto deadline = std::chrono::steady_clock::now() + kTimeToPark;
  while (calling_threads > 0 && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace

void watch_for_shutdown() {
  pthread_atfork(nullptr, nullptr, forget_other_threads);
  // Any exit handler may still join a thread, so none is parked until all have run. That is when
  // atexit releases their arguments. If Python code is running, it has only cleared them.
  const nb::capsule argument(&closing_thread, [](void* /*pointer*/) noexcept {
    if (PyEval_GetFrame() == nullptr) park_other_threads();
  });
  nb::module_::import_("atexit").attr("register")(nb::module_::import_("builtins").attr("id"),
                                                  argument);
}

void note_calling_thread() { this_caller.set_counted(true); }

bool must_park() {
  const std::thread::id closing = closing_thread;
  return closing != std::thread::id() && closing != std::this_thread::get_id();
}

void park() {
  this_caller.set_counted(false);
  for (;;) pause();
}

}  // namespace bevops::python

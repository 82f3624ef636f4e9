// The GIL during a call: released, but for brief returns to allocate or to handle signals.
#pragma once

#include <nanobind/nanobind.h>

#include <chrono>

namespace bevops::python {

// Thrown to end a call. If a signal's handler raised, its exception is left set.
struct Interrupted : std::exception {};

// Every method is for the thread that made it.
class ReleasedGil {
 public:
  // Holds the GIL again while it lives.
  class Held {
   public:
    explicit Held(ReleasedGil& gil) : gil_(gil) { gil_.acquire(); }
    Held(const Held&) = delete;
    Held& operator=(const Held&) = delete;
    ~Held() { gil_.state_ = PyEval_SaveThread(); }

   private:
    ReleasedGil& gil_;
  };

  ReleasedGil();
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil() { acquire(); }

  // Runs the handlers of pending signals now and then. Throws Interrupted if the call must end.
  void poll();

 private:
  void acquire() const;

  PyThreadState* state_;
  std::chrono::steady_clock::time_point next_poll_;
};

}  // namespace bevops::python

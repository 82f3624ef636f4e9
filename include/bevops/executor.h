// Where CPU work runs. Implement Executor to share your program's threads with bevops.
#pragma once

#include <atomic>
#include <functional>

namespace bevops {

class Executor {
 public:
  virtual ~Executor() = default;

  // How many workers are worth running at once.
  virtual int threads() const = 0;

  // Calls work(0) to work(workers - 1) once each, and returns when all have returned. They may run
  // in any order on any threads, even one after another: no worker waits for another, or throws.
  virtual void run(int workers, const std::function<void(int)>& work) = 0;
};

// Runs on up to `threads` threads: the caller's, and those of one pool that the process shares.
// The pool starts them on first need, and again in a forked child. While it is busy, other calls
// stay on their callers' threads, so it never oversubscribes the machine.
class PoolExecutor final : public Executor {
 public:
  explicit PoolExecutor(int threads) { set_threads(threads); }

  void set_threads(int threads);
  int threads() const override { return threads_; }
  void run(int workers, const std::function<void(int)>& work) override;

 private:
  std::atomic<int> threads_;
};

// At first it has a thread for each CPU that the process may run on.
PoolExecutor& default_executor();

}  // namespace bevops

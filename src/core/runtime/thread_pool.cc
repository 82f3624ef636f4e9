#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>

#include "bevops/executor.h"
#include "core/fail.h"

namespace bevops {
namespace {

// Long enough to bridge the phases of one call, and too short to starve another library's threads.
constexpr std::chrono::microseconds kSpinTime{50};

template <class Condition>
void spin_briefly_until(Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  while (!condition() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
}

// Never destroyed: its threads are detached, and sleep until the process ends.
class Pool {
 public:
  // Returns false, having done nothing, if another call has the pool.
  bool try_run(int workers, int threads, const std::function<void(int)>& work) {
    std::unique_lock lock(mutex_);
    if (work_ != nullptr) return false;
    const int helpers = std::min(workers, threads) - 1;
    start_threads(helpers);

    work_ = &work;
    next_worker_ = 0;
    unfinished_ = workers_ = workers;
    invitations_ = helpers;
    for (int i = 0; i < helpers; ++i) invited_.notify_one();
    run_unclaimed(lock);
    invitations_ = 0;

    wait(lock, finished_, [this] { return unfinished_ == 0; });
    work_ = nullptr;
    return true;
  }

 private:
  // If the system refuses one, as a container's limit may, the others do its share.
  void start_threads(int count) {
    try {
      for (; started_ < count; ++started_) std::thread([this] { help(); }).detach();
    } catch (const std::system_error&) {
      return;
    }
  }

  [[noreturn]] void help() {
    std::unique_lock lock(mutex_);
    for (;;) {
      wait(lock, invited_, [this] { return invitations_ > 0; });
      --invitations_;
      run_unclaimed(lock);
    }
  }

  void run_unclaimed(std::unique_lock<std::mutex>& lock) {
    while (next_worker_ < workers_) {
      const int worker = next_worker_++;
      const auto& work = *work_;
      lock.unlock();
      work(worker);
      lock.lock();
      if (--unfinished_ == 0) finished_.notify_one();
    }
  }

  template <class Condition>
  static void wait(std::unique_lock<std::mutex>& lock, std::condition_variable& signal,
                   Condition condition) {
    lock.unlock();
    spin_briefly_until(condition);
    lock.lock();
    signal.wait(lock, condition);
  }

  std::mutex mutex_;
  std::condition_variable invited_;
  std::condition_variable finished_;
  const std::function<void(int)>* work_ = nullptr;
  int started_ = 0;
  int workers_ = 0;
  int next_worker_ = 0;
  // Written under the mutex; atomic so that a spinning thread may read them without it.
  std::atomic<int> invitations_ = 0;
  std::atomic<int> unfinished_ = 0;
};

int available_cpus() {
#ifdef __linux__
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus) == 0) return CPU_COUNT(&cpus);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

// A forked child has none of the pool's threads, and its mutex may be held. It starts afresh, in
// place, because the old pool cannot safely be destroyed.
Pool& shared_pool() {
  static Pool* const pool = [] {
    pthread_atfork(nullptr, nullptr, [] { std::construct_at(&shared_pool()); });
    return new Pool;
  }();
  return *pool;
}

}  // namespace

void PoolExecutor::set_threads(int threads) {
  if (threads < 1) fail("set_num_threads", "threads must be at least 1, got ", threads);
  shared_pool();  // now, so that no fork can catch it half made
  threads_ = threads;
}

void PoolExecutor::run(int workers, const std::function<void(int)>& work) {
  if (shared_pool().try_run(workers, threads_, work)) return;
  for (int worker = 0; worker < workers; ++worker) work(worker);
}

PoolExecutor& default_executor() {
  static PoolExecutor executor(available_cpus());
  return executor;
}

}  // namespace bevops

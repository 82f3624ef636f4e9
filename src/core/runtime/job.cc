#include "core/runtime/job.h"

#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>

#include "core/fail.h"
#include "core/runtime/float_environment.h"
#include "core/runtime/interruption.h"
#include "core/runtime/lists.h"
#include "core/runtime/memory.h"

namespace bevops {
namespace {

// Counts the workers that have begun and not ended. Waiting for those alone cannot deadlock, even
// on an executor that runs workers one after another.
class BusyWorkers {
 public:
  void begin() { ++count_; }

  void end() {
    if (--count_ > 0) return;
    const std::scoped_lock lock(mutex_);
    none_.notify_one();
  }

  // The calling thread waits here, since in the executor it could not poll.
  void poll_until_none() {
    // Most waits are shorter than this, and would be lengthened by a sleep.
    const auto end_of_spin = std::chrono::steady_clock::now() + std::chrono::microseconds(500);
    while (count_ > 0 && std::chrono::steady_clock::now() < end_of_spin) std::this_thread::yield();
    while (count_ > 0) {
      checkpoint();
      std::unique_lock lock(mutex_);
      none_.wait_for(lock, Interruption::kPollPeriod, [this] { return count_ == 0; });
    }
  }

 private:
  std::atomic<int> count_ = 0;
  std::mutex mutex_;
  std::condition_variable none_;
};

}  // namespace

const Array& Job::allocate_output(int index, const Dims& shape) {
  return place_output(index, {call.outputs()[index].dtype, shape, {}, call.device()});
}

const Array& Job::place_output(int index, const ArraySpec& spec) {
  Array& output = outputs[index];
  if (!outputs_are_lent) return output = bevops::allocate_output(context, index, spec);
  if (spec.elements() > output.spec.elements()) {
    fail(call.schema().name, "out[", index, "] must have room for ", to_string(spec.shape),
         ", got ", to_string(output.spec.shape));
  }
  output.spec = spec;
  return output;
}

void Job::run_tasks(const Split& split, const std::function<void(int64_t, int64_t)>& work) const {
  if (split.workers == 1) {
    for (int64_t task = 0; task < split.tasks; ++task) {
      checkpoint();
      work(0, task);
    }
    return;
  }

  struct alignas(kCacheLineBytes) Cursor {
    std::atomic<int64_t> next;
    int64_t end = 0;
  };
  // Any further workers share ranges.
  std::array<Cursor, 64> cursors;
  const Split ranges{split.tasks, std::min(split.workers, std::ssize(cursors))};
  for (int64_t i = 0; i < ranges.workers; ++i) {
    cursors[i].next = ranges.range(i).begin;
    cursors[i].end = ranges.range(i).end;
  }

  std::once_flag first_failure;
  std::exception_ptr failure;
  const auto keeping_failure = [&](auto step) {
    try {
      step();
    } catch (...) {
      std::call_once(first_failure, [&] { failure = std::current_exception(); });
    }
  };
  Interruption* const interruption = Interruption::current();
  ListMemory* const lists = ListMemory::current();
  BusyWorkers busy;
  const auto run_worker = [&](int worker) {
    const DefaultFloatEnvironment environment;
    const Interruption::Scope scope(interruption);
    const ListMemory::Scope list_scope(lists);
    busy.begin();
    keeping_failure([&] {
      // Its own range first, then the others': tasks differ in cost, and threads start late.
      for (int64_t turn = 0; turn < ranges.workers; ++turn) {
        Cursor& cursor = cursors[(worker + turn) % ranges.workers];
        for (int64_t task = cursor.next++; task < cursor.end; task = cursor.next++) {
          checkpoint();
          work(worker, task);
        }
      }
    });
    busy.end();
    if (interruption != nullptr && interruption->is_polled_by_this_thread())
      keeping_failure([&] { busy.poll_until_none(); });
  };
  context.executor->run(static_cast<int>(split.workers), std::cref(run_worker));
  if (failure) std::rethrow_exception(failure);
}

}  // namespace bevops

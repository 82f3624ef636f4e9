#include "core/job.h"

#include <atomic>
#include <exception>
#include <mutex>

#include "core/float_environment.h"
#include "core/memory.h"

namespace bevops {

const Array& Job::allocate_output(int index, const Dims& shape) {
  const ArraySpec spec(call.outputs()[index].dtype, shape, {}, call.device());
  return outputs[index] = allocate(context, spec);
}

void Job::for_each_task(const Split& split,
                        const std::function<void(int64_t, int64_t)>& work) const {
  if (split.workers == 1) {
    for (int64_t task = 0; task < split.tasks; ++task) work(0, task);
    return;
  }

  struct alignas(kCacheLineBytes) Cursor {
    std::atomic<int64_t> next;
    int64_t end = 0;
  };
  std::vector<Cursor> cursors(split.workers);
  for (int64_t worker = 0; worker < split.workers; ++worker) {
    cursors[worker].next = split.range(worker).begin;
    cursors[worker].end = split.range(worker).end;
  }

  std::once_flag first_failure;
  std::exception_ptr failure;
  context.executor->run(static_cast<int>(split.workers), [&](int worker) {
    const DefaultFloatEnvironment environment;
    try {
      // Its own range first, then the others': tasks differ in cost, and threads start late.
      for (int64_t turn = 0; turn < split.workers; ++turn) {
        Cursor& cursor = cursors[(worker + turn) % split.workers];
        for (int64_t task = cursor.next++; task < cursor.end; task = cursor.next++) {
          work(worker, task);
        }
      }
    } catch (...) {
      std::call_once(first_failure, [&] { failure = std::current_exception(); });
    }
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace bevops

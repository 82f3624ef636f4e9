#include "ops/segments/scatter/cpu_index.h"

#include <mutex>

namespace bevops::scattering {
namespace {

constexpr int64_t kRowsPerTask = 1 << 15;
constexpr double kCyclesPerRow = 1;

// Calls visit(index, rows) on the job's threads.
template <class Visit>
IndexVector read_index(const Job& job, Visit visit) {
  const IndexVector index(job.input(form(job.call).index));
  const Split split = split_tasks(ceil_div(index.size, kRowsPerTask),
                                  approximate_product(index.size, kCyclesPerRow),
                                  {job.context.executor->threads()});
  job.for_each_task(split, [&](int64_t /*worker*/, int64_t task) {
    visit(index, piece(task, kRowsPerTask, index.size));
  });
  return index;
}

}  // namespace

IndexVector checked_index(const GroupingPlan& plan, const Job& job) {
  return read_index(job, [&](const IndexVector& index, Range rows) {
    check_index(job.call, index, rows, plan.groups.value());
  });
}

void run_with_size_of_index(Job& job) {
  std::mutex mutex;
  std::optional<uint64_t> largest;
  read_index(job, [&](const IndexVector& index, Range rows) {
    const uint64_t found = with_plain_indices(index, [rows](auto plain) {
      uint64_t most = 0;
      for (int64_t i = rows.begin; i < rows.end; ++i)
        most = std::max(most, static_cast<uint64_t>(int64_t{plain[i]}));
      return most;
    });
    const std::scoped_lock lock(mutex);
    largest = std::max(largest.value_or(0), found);
  });
  run_with_size(job, largest);
}

}  // namespace bevops::scattering

#include "cuda/group_by.h"

#include "core/end_of_run.h"
#include "cuda/launch.cuh"

namespace bevops::gpu {
namespace {

// Short keys halve what a sort moves.
bool has_short_keys(int64_t limit) { return limit <= INT32_MAX; }

template <class Key>
struct ListKeys {
  IndexVector keys;
  int64_t limit;
  SortArrays<Key> arrays;

  __device__ void operator()(int64_t block) const {
    const int64_t item = thread_in_grid(block);
    if (item >= keys.size) return;
    arrays.keys[0][item] = static_cast<Key>(keys[item] < 0 ? limit : keys[item]);
    arrays.values[0][item] = static_cast<uint32_t>(item);
  }
};

struct FindStarts {
  IndexVector sorted;
  int64_t limit;
  uint32_t* starts;

  __device__ void operator()(int64_t block) const {
    const int64_t key = thread_in_grid(block);
    if (key > limit) return;
    starts[key] = static_cast<uint32_t>(
        end_of_run({0, sorted.size}, [&](int64_t place) { return sorted[place] < key; }));
  }
};

// Replaces the keys with their sorted copy, and returns the items' order.
template <class Key>
const uint32_t* sort_keys(const GroupsPlan& plan, const Job& job, IndexVector& keys,
                          int64_t limit) {
  const SortArrays<Key> arrays = plan.sort.arrays<Key>(job);
  launch(job, ListKeys<Key>{keys, limit, arrays}, blocks_for(keys.size));
  const SortedPairs<Key> sorted = sort_pairs(job, arrays, keys.size, static_cast<Key>(limit));
  keys = IndexVector(ArrayView({dtype_of<std::make_signed_t<Key>>(), {keys.size}}, sorted.keys));
  return sorted.values;
}

}  // namespace

GroupsPlan::GroupsPlan(Plan& plan, int64_t items, int64_t keys, bool sorts)
    : sorts(sorts), starts(reserve<uint32_t>(plan, checked_sum(keys, 1))) {
  if (sorts) sort = {plan, items, has_short_keys(keys) ? 4 : 8};
}

Groups group_by(const GroupsPlan& plan, const Job& job, const IndexVector& keys, int64_t limit) {
  auto* const starts = job.at<uint32_t>(plan.starts);
  IndexVector sorted = keys;
  const uint32_t* order = nullptr;
  if (plan.sorts && keys.size > 0) {
    order = has_short_keys(limit) ? sort_keys<uint32_t>(plan, job, sorted, limit)
                                  : sort_keys<uint64_t>(plan, job, sorted, limit);
  }
  launch(job, FindStarts{sorted, limit, starts}, blocks_for(limit + 1));
  return {starts, order, sorted, limit};
}

}  // namespace bevops::gpu

// The CPU primitives alone, on a sweep's worth of items, beside the standard library where it has
// the same step.
#include <numeric>
#include <unordered_map>

#include "bevops/knn.h"
#include "cpu/coordinate_map.h"
#include "cpu/group_by.h"
#include "cpu/segments.h"
#include "cpu/sort.h"
#include "cpu/tables.h"
#include "workload.h"

namespace bevops::bench {
namespace {

constexpr int64_t kItems = 120'000;
constexpr int64_t kKeys = 15'000;

template <class T>
std::vector<T> random_keys(int64_t limit) {
  std::vector<T> keys(kItems);
  std::ranges::generate(keys, [=] { return static_cast<T>(engine()() % limit); });
  return keys;
}

// Times run(job), on one thread and with the workspace that `plan` has reserved.
template <class Run>
void measure_in_job(benchmark::State& state, const Plan& plan, Run run) {
  const Call call = knn_graph_call(ArraySpec(DType::kFloat32, {1, 1}), {.k = 1});
  const Array memory =
      default_allocator().allocate({DType::kBool, {plan.workspace_bytes}}, nullptr);
  const Context context;
  const Job job{call, context, {}, {}, false, memory.as<std::byte>()};
  measure(state, [&] { return run(job); });
}

constexpr Platform kOneCore{1, 1 << 20, 32};

void primitive_sort(benchmark::State& state) {
  const auto keys = random_keys<uint64_t>(1 << 30);
  std::vector<uint64_t> items;
  std::vector<uint64_t> spare(kItems);
  measure(state, [&] { return radix_sort(items = keys, spare.data(), {0, 30}); });
}

void primitive_sort_by_std(benchmark::State& state) {
  const auto keys = random_keys<uint64_t>(1 << 30);
  std::vector<uint64_t> items;
  measure(state, [&] { return std::ranges::sort(items = keys); });
}

void primitive_group_by(benchmark::State& state) {
  const auto keys = random_keys<int32_t>(kKeys);
  std::vector<int64_t> order(kItems);
  Plan plan;
  const GroupsPlan grouping(plan, kItems, {0, kKeys}, DType::kInt32, kOneCore);
  measure_in_job(state, plan, [&](const Job& job) {
    return group_by<int32_t>(
        grouping, job, IndexVector(ArrayView(keys.data(), {kItems})),
        [&](int64_t item) -> int64_t { return keys[item]; },
        [&](Range range, auto place_of) {
          for_each_index(range, [&](int64_t item) { order[place_of(item)] = item; });
        });
  });
}

void primitive_coordinate_map(benchmark::State& state) {
  const auto keys = random_keys<uint64_t>(kKeys);
  const std::array<coordinate_map::Run, 1> runs{{{{0, kItems}, 0, kItems}}};
  Plan plan;
  const coordinate_map::MapPlan map(plan, kItems, 1);
  measure_in_job(state, plan, [&](const Job& job) {
    std::ranges::copy(keys, job.at(map.keys));
    return number_keys(runs, map.entries(job), job.at(map.table));
  });
}

void primitive_coordinate_map_by_std(benchmark::State& state) {
  const auto keys = random_keys<uint64_t>(kKeys);
  measure(state, [&] {
    std::unordered_map<uint64_t, size_t> numbers(kKeys);
    for (const uint64_t key : keys) numbers.try_emplace(key, numbers.size());
    return numbers.size();
  });
}

void primitive_segment_sums(benchmark::State& state) {
  constexpr int64_t kChannels = 64;
  constexpr int64_t kLength = kItems / kKeys;
  std::vector<int64_t> rows(kItems);
  std::iota(rows.begin(), rows.end(), 0);
  std::ranges::shuffle(rows, engine());
  std::vector<int64_t> starts(kKeys + 1);
  for (int64_t key = 0; key <= kKeys; ++key) starts[key] = key * kLength;
  const Segments segments{kKeys, starts.data(), rows.data()};
  const Array source = uniform({kItems, kChannels}, 0, {1});
  std::vector<float> sums(kKeys * kChannels);
  Plan plan;
  const SegmentPlan summing(plan, {kItems, kChannels}, DType::kFloat32, 1);
  measure_in_job(state, plan, [&](const Job& job) {
    reduce_segments(summing, job, segments, Reduction::kSum, rows_of(source),
                    {matrix_of(sums.data(), kChannels)});
    return sums.data();
  });
}

void primitive_table_sums(benchmark::State& state) {
  constexpr int64_t kChannels = 4;
  const auto keys = random_keys<int64_t>(kKeys);
  const Array source = uniform({kItems, kChannels}, 0, {1});
  std::vector<float> sums(kKeys * kChannels);
  Plan plan;
  const TablePlan summing(plan, {kItems, kChannels}, kKeys, DType::kFloat32, false, kOneCore);
  measure_in_job(state, plan, [&](const Job& job) {
    reduce_in_tables(summing, job, IndexVector(ArrayView(keys.data(), {kItems})), Reduction::kSum,
                     rows_of(source), {matrix_of(sums.data(), kChannels)});
    return sums.data();
  });
}

BENCHMARK(primitive_sort)->Unit(benchmark::kMicrosecond);
BENCHMARK(primitive_sort_by_std)->Unit(benchmark::kMicrosecond);
BENCHMARK(primitive_group_by)->Unit(benchmark::kMicrosecond);
BENCHMARK(primitive_coordinate_map)->Unit(benchmark::kMicrosecond);
BENCHMARK(primitive_coordinate_map_by_std)->Unit(benchmark::kMicrosecond);
BENCHMARK(primitive_segment_sums)->Unit(benchmark::kMicrosecond);
BENCHMARK(primitive_table_sums)->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace bevops::bench

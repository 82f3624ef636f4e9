#include "ops/voxels/sparse_neighbors/sorted_sites.h"

#include <atomic>

#include "core/fail.h"
#include "core/runtime/lists.h"

namespace bevops::sparse::sites {
namespace {

// Low, since threads that share a sort also trade its cache lines.
constexpr double kCyclesPerRow = 2;

constexpr int64_t kRowsPerCheckpoint = 1024;

int bits_of(int64_t number) { return std::bit_width(static_cast<uint64_t>(number)); }

// Returns a number with every bit that any key has. A spare row gets the key -1.
int64_t find_keys(const SitesPlan& plan, const Job& job, int64_t* keys) {
  const ArrayView& given = job.input(kCoords);
  std::atomic<int64_t> bits = 0;
  job.for_each_part(plan.sort.split, given.shape[0], [&](int64_t /*part*/, Range range) {
    const Window window = plan.window;
    const auto coords = coords_of(given);
    int64_t seen = 0;
    for_each_index(range, [&](int64_t row) {
      const int64_t key = keys[row] = coords.is_spare(row, window) ? -1 : coords.key(row, window);
      seen |= std::max<int64_t>(key, 0);
    });
    bits |= seen;
  });
  if (bits < kNoKey) return bits;
  fail_on_row(job.call, std::find_if(keys, keys + given.shape[0], [](int64_t key) {
                          return key >= kNoKey;
                        }) - keys);
}

// Gives the real rows in order, under other bits. An item holds as much of a key as fits above its
// row.
std::span<const uint64_t> sort_rows(const SitesPlan& plan, const Job& job,
                                    std::span<const int64_t> keys, int key_bits, int row_bits) {
  uint64_t* items = job.at(plan.items, 0);
  uint64_t* spare = job.at(plan.items, 1);
  size_t count = 0;
  for_each_index({0, std::ssize(keys)}, [&](int64_t row) {
    items[count] = row;
    count += static_cast<size_t>(keys[row] >= 0);
  });
  // The output of a strided layer is in order already. Spare rows at its end are no obstacle.
  if (std::ranges::is_sorted(keys, {}, [](int64_t key) { return static_cast<uint64_t>(key); }))
    return {items, count};
  const int room = 64 - row_bits;
  for (int first = 0; first < key_bits; first += room) {
    for_each_index({0, static_cast<int64_t>(count)}, [&](int64_t i) {
      const uint64_t row = items[i] << room >> room;
      items[i] = (static_cast<uint64_t>(keys[row]) >> first << row_bits) | row;
    });
    const Range bits{row_bits, row_bits + std::min(room, key_bits - first)};
    if (plan.sort.sort(job, {items, count}, spare, bits) == spare) std::swap(items, spare);
  }
  return {items, count};
}

// Writes the keys of the outputs that one input feeds, and returns their end.
uint64_t* list_outputs(const Window& window, int64_t key, int64_t* fields, uint64_t* keys) {
  keys[0] = window.input.scene_of(key) << window.output.scene_shift;
  int64_t count = 1;
  for (int axis = 0; axis < window.input.axes; ++axis) {
    const int64_t coordinate = window.input.coordinate(key, axis);
    int64_t found = 0;
    for (int64_t tap = 0; tap < window.axes[axis].taps; ++tap) {
      fields[found] = window.target_field(axis, coordinate, tap);
      found += static_cast<int>(fields[found] != kNoKey);
    }
    for (int64_t i = found - 1; i >= 0; --i) {
      for (int64_t j = 0; j < count; ++j) keys[(i * count) + j] = keys[j] | fields[i];
    }
    count *= found;
  }
  return keys + count;
}

}  // namespace

SitesPlan::SitesPlan(Plan& plan, const Window& window, int64_t rows, const Platform& platform)
    : window(window),
      sort(plan, useful_workers(approximate_product(rows, kCyclesPerRow), platform)),
      row_keys(reserve<int64_t>(plan, rows)),
      keys(reserve<int64_t>(plan, rows + kSpareKeys)),
      items(reserve<uint64_t>(plan, rows, 2)),
      first_rows(reserve<int32_t>(plan, rows + 1)),
      next_rows(reserve<int32_t>(plan, rows)) {
  if (window.submanifold) return;
  candidates = reserve<uint64_t>(plan, rows * window.fan, 2);
  fields = reserve<int64_t>(plan, window.fan + 1, sort.split.tasks);
  plan.sparse_workspace = true;
}

InputSites sort_inputs(const SitesPlan& plan, const Job& job) {
  const int64_t rows = job.input(kCoords).shape[0];
  int64_t* const row_keys = job.at(plan.row_keys);
  const int key_bits = bits_of(find_keys(plan, job, row_keys));
  const int row_bits = bits_of(rows | 1);
  const std::span<const uint64_t> order =
      sort_rows(plan, job, {row_keys, row_keys + rows}, key_bits, row_bits);

  int64_t* const keys = job.at(plan.keys);
  int32_t* const first_rows = job.at(plan.first_rows);
  int32_t* const next_rows = job.at(plan.next_rows);
  std::fill_n(next_rows, rows, -1);
  int64_t count = 0;
  int64_t repeats = 1;
  int64_t most_repeats = 1;
  int32_t previous = 0;
  for_each_index({0, std::ssize(order)}, [&](int64_t i) {
    const auto row = static_cast<int32_t>(order[i] & ((uint64_t{1} << row_bits) - 1));
    if (count > 0 && row_keys[row] == keys[count - 1]) {
      if (plan.window.padded && !plan.window.submanifold) {
        fail(job.call.schema().name, "coords must be distinct for this kind, but rows ", previous,
             " and ", row, " are the same");
      }
      next_rows[previous] = row;
      most_repeats = std::max(most_repeats, ++repeats);
    } else {
      keys[count] = row_keys[row];
      first_rows[count++] = row;
      repeats = 1;
    }
    previous = row;
  });
  std::fill_n(keys + count, kSpareKeys, kNoKey);
  first_rows[count] = -1;
  return {{keys, keys + count}, first_rows, next_rows, most_repeats, std::ssize(order)};
}

std::span<const int64_t> find_outputs(const SitesPlan& plan, const Job& job,
                                      std::span<const int64_t> inputs) {
  if (inputs.empty()) return {};
  uint64_t* const listed = job.at(plan.candidates, 0);
  uint64_t* const joined = job.at(plan.candidates, 1);
  List<std::span<const uint64_t>> parts(plan.sort.split.tasks);
  job.for_each_part(plan.sort.split, std::ssize(inputs), [&](int64_t part, Range range) {
    const Window window = plan.window;
    int64_t* const fields = job.at(plan.fields, part);
    uint64_t* const begin = listed + (range.begin * window.fan);
    uint64_t* end = begin;
    for (int64_t i = range.begin; i < range.end; ++i) {
      if (i % kRowsPerCheckpoint == 0) checkpoint();
      end = list_outputs(window, inputs[i], fields, end);
    }
    parts[part] = {begin, end};
  });
  uint64_t* end = joined;
  for (const auto part : parts) end = std::ranges::copy(part, end).out;
  const int bits =
      plan.window.output.scene_shift + bits_of(plan.window.input.scene_of(inputs.back()));
  auto* const keys =
      reinterpret_cast<int64_t*>(plan.sort.sort(job, {joined, end}, listed, {0, bits}));
  int64_t count = 0;
  int64_t previous = -1;
  for_each_index({0, end - joined}, [&](int64_t i) {
    const int64_t key = keys[count] = keys[i];
    count += static_cast<int>(key != std::exchange(previous, key));
  });
  return {keys, keys + count};
}

}  // namespace bevops::sparse::sites

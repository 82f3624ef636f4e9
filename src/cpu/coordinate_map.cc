// A hash table with no probing, and so no branch on the data. Every entry claims its key's slot,
// and the earliest claim stands. Entries whose slot went to another key try again with another
// hash, and they are a fraction of those before.
#include "cpu/coordinate_map.h"

#include <bit>
#include <utility>

#include "core/runtime/interruption.h"

namespace bevops::coordinate_map {
namespace {

constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;

int64_t table_size(int64_t entries) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(entries) + 2));
}

// Only far down a cloud, where a pass may have been long and the table outgrows the caches.
void checkpoint_at(const Run& run) {
  if (run.places.begin >= 1 << 20) checkpoint();
}

class Round {
 public:
  Round(Entries entries, uint32_t* table, int64_t count, uint64_t multiplier)
      : entries_(entries),
        table_(table),
        multiplier_(multiplier),
        shift_(64 - std::countr_zero(static_cast<uint64_t>(table_size(count)))) {}

  void claim(int64_t entry) const { slot(entry) = static_cast<uint32_t>(entry); }

  // Returns whether the entry has found its first.
  bool settle(int64_t entry) const {
    const uint32_t first = entries_.firsts[entry] = slot(entry);
    return entries_.keys[first] == entries_.keys[entry];
  }

 private:
  uint32_t& slot(int64_t entry) const {
    return table_[(entries_.keys[entry] * multiplier_) >> shift_];
  }

  Entries entries_;
  uint32_t* table_;
  uint64_t multiplier_;
  int shift_;
};

void find_firsts(std::span<const Run> runs, const Entries entries, uint32_t* table) {
  int64_t count = 0;
  for (const Run& run : runs) count += run.entries_end - run.places.begin;
  uint64_t multiplier = kGoldenRatio;
  const Round all(entries, table, count, multiplier);
  for (int64_t i = std::ssize(runs) - 1; i >= 0; --i) {
    const Run& run = runs[i];
    checkpoint_at(run);
    for (int64_t entry = run.entries_end - 1; entry >= run.places.begin; --entry) all.claim(entry);
  }
  uint32_t* const unsettled = entries.ranks + runs.front().places.begin;
  count = 0;
  for (const Run& run : runs) {
    checkpoint_at(run);
    for (int64_t entry = run.places.begin; entry < run.entries_end; ++entry) {
      unsettled[count] = static_cast<uint32_t>(entry);
      count += static_cast<int64_t>(!all.settle(entry));
    }
  }
  while (count > 0) {
    checkpoint_before(count);
    multiplier *= kGoldenRatio;
    const Round rest(entries, table, count, multiplier);
    for (int64_t i = count - 1; i >= 0; --i) rest.claim(unsettled[i]);
    for (const uint32_t entry : std::span(unsettled, std::exchange(count, 0))) {
      unsettled[count] = entry;
      count += static_cast<int64_t>(!rest.settle(entry));
    }
  }
}

}  // namespace

MapPlan::MapPlan(Plan& plan, int64_t places, int64_t workers)
    : keys(reserve<uint64_t>(plan, places)),
      firsts(reserve<uint32_t>(plan, places)),
      ranks(reserve<uint32_t>(plan, places)),
      tallies(reserve<Tally>(plan, places)),
      table(reserve<uint32_t>(plan, table_size(places), workers)) {}

int64_t number_keys(std::span<const Run> runs, const Entries entries, uint32_t* table) {
  find_firsts(runs, entries, table);
  uint32_t count = 0;
  for (const Run& run : runs) {
    checkpoint_at(run);
    for (int64_t entry = run.places.begin; entry < run.entries_end; ++entry) {
      const uint32_t first = entries.firsts[entry];
      entries.tallies[entry] = {count, 0};
      entries.ranks[entry] = entries.tallies[first].size++;
      count += static_cast<uint32_t>(first == entry);
    }
  }
  return count;
}

}  // namespace bevops::coordinate_map

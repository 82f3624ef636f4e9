// Stable sorts of boxes' indices.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include <span>

#include "cpu/sort.h"

namespace bevops::nms {

// A box's index, in the low half, under a sort key.
using Entry = uint64_t;
inline uint32_t index_of(Entry entry) { return static_cast<uint32_t>(entry); }

// Room for one entry for each box, and as much again to sort them in.
struct Entries {
  std::span<Entry> sorted;
  Entry* spare = nullptr;
};

inline constexpr int kKeyShift = 32;

// So few are sorted by comparison, and gain nothing from an order in space.
inline constexpr size_t kFew = 24;

inline void set_key(Entry& entry, uint64_t key) { entry = (key << kKeyShift) | index_of(entry); }

// Indices rise before every sort here, so comparing whole entries is stable too.
inline void sort_entries(Entries entries, int key_bits) {
  const size_t count = entries.sorted.size();
  if (count <= kFew) {
    std::ranges::sort(entries.sorted);
    return;
  }
  const Entry* const sorted =
      radix_sort(entries.sorted, entries.spare, {kKeyShift, kKeyShift + key_bits});
  if (sorted == entries.spare) std::copy_n(sorted, count, entries.sorted.data());
}

// Calls visit(run) for each run of more than `few` entries that agree in key_of(entry).
template <class KeyOf, class Visit>
void for_each_run(Entries entries, size_t few, KeyOf key_of, Visit visit) {
  const std::span<Entry> all = entries.sorted;
  for (size_t first = 0; first + few < all.size(); ++first) {
    const auto key = key_of(all[first]);
    if (key_of(all[first + few]) != key) continue;
    size_t end = first + few + 1;
    while (end < all.size() && key_of(all[end]) == key) ++end;
    visit(Entries{all.subspan(first, end - first), entries.spare});
    first = end - 1;
  }
}

template <class Visit>
void for_each_tie(Entries entries, size_t few, Visit visit) {
  for_each_run(entries, few, [](Entry entry) { return entry >> kKeyShift; }, visit);
}

// By the leading bits in which keys differ, and then each tie by the rest.
template <class KeyOf>
void sort_by(Entries entries, KeyOf key_of) {
  uint64_t least = UINT64_MAX;
  uint64_t most = 0;
  for (const Entry entry : entries.sorted) {
    least = std::min(least, key_of(index_of(entry)));
    most = std::max(most, key_of(index_of(entry)));
  }
  if (least >= most) return;
  const int differing = std::bit_width(most - least);
  const int bits = std::min({differing, 3 * digit_bits_for(std::ssize(entries.sorted)), kKeyShift});
  for (Entry& entry : entries.sorted)
    set_key(entry, (key_of(index_of(entry)) - least) >> (differing - bits));
  sort_entries(entries, bits);
  if (bits < differing) for_each_tie(entries, 1, [&](Entries tie) { sort_by(tie, key_of); });
}

}  // namespace bevops::nms

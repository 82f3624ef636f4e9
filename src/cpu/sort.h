// A stable radix sort of 64-bit items by some of their bits. The other bits carry an index, say.
#pragma once

#include <bit>
#include <span>

#include "cpu/counting_sort.h"

namespace bevops {

// A pass writes to as many places at once as a digit has values. The counters of 2^11 take 8 KiB.
inline constexpr int kWidestDigit = 11;

// About as many counters as items, so that neither takes most of a pass's time.
inline int digit_bits_for(int64_t items) {
  return std::clamp<int>(std::bit_width(static_cast<uint64_t>(items)), 6, kWidestDigit);
}

// Goes back and forth between `items` and as many `spare` ones, and returns where it ended. Each
// part of `pass` has 2^kWidestDigit counters.
template <class Parts>
uint64_t* radix_sort(std::span<uint64_t> items, uint64_t* spare, Range bits,
                     CountingSort<uint32_t, Parts> pass) {
  const int64_t count = std::ssize(items);
  uint64_t* from = items.data();
  uint64_t* to = spare;
  pass.items = count;
  while (bits.size() > 0 && count > 1) {
    const int64_t width = ceil_div(bits.size(), ceil_div(bits.size(), digit_bits_for(count)));
    pass.keys = int64_t{1} << width;
    const auto digit = [from, shift = bits.begin, mask = pass.keys - 1](int64_t item) {
      return (from[item] >> shift) & mask;
    };
    pass.count(digit);
    pass.add_up([](int64_t /*digit*/, uint32_t /*first*/) {});
    pass.place(digit, [from, to](Range range, auto place_of) {
      for_each_index(range, [=](int64_t item) { to[place_of(item)] = from[item]; });
    });
    std::swap(from, to);
    bits.begin += width;
  }
  return from;
}

// On the calling thread.
inline uint64_t* radix_sort(std::span<uint64_t> items, uint64_t* spare, Range bits) {
  uint32_t counters[1 << kWidestDigit];
  return radix_sort<OnePart>(items, spare, bits, {.counters = counters});
}

// On the threads of a job.
struct SortPlan {
  SortPlan() = default;
  SortPlan(Plan& plan, int64_t workers)
      : split{workers, workers}, counters(reserve<uint32_t>(plan, 1 << kWidestDigit, workers)) {}

  uint64_t* sort(const Job& job, std::span<uint64_t> items, uint64_t* spare, Range bits) const {
    return radix_sort<PartsOfJob>(items, spare, bits,
                                  {.parts = {job, split},
                                   .counters = job.at(counters),
                                   .pitch = counters.pitch / int64_t{sizeof(uint32_t)}});
  }

  Split split;
  Region<uint32_t> counters;
};

}  // namespace bevops

#include "ops/boxes/nms/order.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/runtime/interruption.h"
#include "core/views/index_vector.h"
#include "cpu/matrix.h"

namespace bevops::nms {
namespace {

// Four levels of Hilbert's curve. The index holds the curve's state and four bits each of x and y;
// the value holds the next state and eight bits of distance. A state swaps the axes, flips them, or
// both.
constexpr auto kHilbertSteps = [] {
  std::array<uint16_t, 4 << 8> steps{};
  for (unsigned index = 0; index < steps.size(); ++index) {
    unsigned swapped = (index >> 8) & 1;
    unsigned flipped = index >> 9;
    unsigned distance = 0;
    for (int bit = 3; bit >= 0; --bit) {
      const unsigned x = ((index >> (bit + (4 * (1 - swapped)))) & 1) ^ flipped;
      const unsigned y = ((index >> (bit + (4 * swapped))) & 1) ^ flipped;
      distance = (distance << 2) | ((3 * x) ^ y);
      swapped ^= 1 - y;
      flipped ^= x & (1 - y);
    }
    steps[index] = static_cast<uint16_t>((flipped << 9) | (swapped << 8) | distance);
  }
  return steps;
}();

constexpr int kGridBits = 12;

uint32_t distance_along_curve(uint32_t x, uint32_t y) {
  uint32_t distance = 0;
  uint32_t step = 0;
  for (int shift = kGridBits - 4; shift >= 0; shift -= 4) {
    step = kHilbertSteps[(step & 0x300) | (((x >> shift) & 15) << 4) | ((y >> shift) & 15)];
    distance = (distance << 8) | (step & 0xFF);
  }
  return distance;
}

// Along a curve through a grid over the sites. A crowded cell gets a grid of its own, so that
// neither clusters nor far outliers spoil the order.
void sort_by_site(Entries entries, const Site* sites) {
  Site low = sites[index_of(entries.sorted.front())];
  Site high = low;
  for (const Entry entry : entries.sorted) {
    const Site& site = sites[index_of(entry)];
    low = {std::min(low.x, site.x), std::min(low.y, site.y)};
    high = {std::max(high.x, site.x), std::max(high.y, site.y)};
  }
  const double scale = ((1 << kGridBits) - 1) / std::max(high.x - low.x, high.y - low.y);
  if (!std::isfinite(scale)) return;
  const int bits = std::min<int>(std::bit_width(entries.sorted.size()) + 3, 2 * kWidestDigit);
  for (Entry& entry : entries.sorted) {
    const Site& site = sites[index_of(entry)];
    const uint32_t distance = distance_along_curve(static_cast<uint32_t>((site.x - low.x) * scale),
                                                   static_cast<uint32_t>((site.y - low.y) * scale));
    set_key(entry, distance >> ((2 * kGridBits) - bits));
  }
  sort_entries(entries, bits);
  for_each_tie(entries, kFew, [&](Entries crowd) { sort_by_site(crowd, sites); });
}

// Within a unit of the logarithm to base 2 of a number that is not negative, plus a constant.
uint32_t binade_of(double size) {
  return static_cast<uint32_t>(std::bit_cast<uint64_t>(size) >> 52);
}

// Until the boxes have their places, a seat holds the binade of its box's size.
int64_t read_sites(const Call& call, Site* sites, Seat* seats) {
  constexpr int64_t kRowsPerPass = 128;
  const auto reading = rotated::BoxReading::of(call.options<NmsOptions>());
  const int64_t count = call.input(kBoxes).shape[0];
  double numbers[kRowsPerPass][rotated::kFields];
  for (int64_t first = 0; first < count; first += kRowsPerPass) {
    checkpoint();
    const int64_t size = std::min(kRowsPerPass, count - first);
    copy_matrix(rows_of(call.input(kBoxes)).from(first), matrix_of(&numbers[0][0], reading.columns),
                {size, reading.columns});
    for (int64_t i = 0; i < size; ++i) {
      const double* const row = &numbers[0][0] + (i * reading.columns);
      // In quarters, so that no sum or difference overflows.
      Site site{row[rotated::kX] / 4, row[rotated::kY] / 4};
      Site extent{row[reading.column_of(rotated::kExtentX)] / 4,
                  row[reading.column_of(rotated::kExtentY)] / 4};
      if (reading.corners) {
        extent = {extent.x - site.x, extent.y - site.y};
        site = {site.x + (extent.x / 2), site.y + (extent.y / 2)};
      }
      const double span = std::abs(extent.x) + std::abs(extent.y);
      if ((site.x * 0) + (site.y * 0) + (span * 0) + (row[reading.columns - 1] * 0) != 0)
        return first + i;
      sites[first + i] = site;
      seats[first + i].place = binade_of(span);
    }
  }
  return -1;
}

// One large box would widen the bounds of every group that it joined, so those well above the usual
// size are put apart, in a class for each factor of 4.
void sort_by_size_and_site(Entries entries, const Site* sites, const Seat* seats) {
  if (entries.sorted.size() <= kFew) return;
  uint64_t total = 0;
  uint64_t sized = 0;
  for (const Entry entry : entries.sorted) {
    const uint32_t binade = seats[index_of(entry)].place;
    total += binade;
    sized += binade > 0 ? 1 : 0;
  }
  const uint64_t usual = ((total + (sized / 2)) / std::max<uint64_t>(sized, 1)) + 1;
  const auto class_of = [&](uint32_t index) {
    return (std::max<uint64_t>(seats[index].place, usual) - usual) / 2;
  };
  sort_by(entries, class_of);
  for_each_run(
      entries, kFew, [&](Entry entry) { return class_of(index_of(entry)); },
      [&](Entries alike) { sort_by_site(alike, sites); });
}

}  // namespace

int64_t order_by_score(const ArrayView& scores, Entries entries, double* numbers) {
  const int64_t count = scores.shape[0];
  copy_matrix(matrix_of(scores, 0, scores.strides[0]), matrix_of(numbers, 0), {1, count});
  const double* const flaw =
      std::find_if(numbers, numbers + count, [](double v) { return std::isnan(v); });
  if (flaw != numbers + count) return flaw - numbers;
  std::iota(entries.sorted.begin(), entries.sorted.end(), Entry{0});
  sort_by(entries, [numbers](uint32_t index) { return key_of_score(numbers[index]); });
  return -1;
}

int64_t order_by_place(const Call& call, Entries entries, Site* sites, Seat* seats) {
  if (const int64_t flaw = read_sites(call, sites, seats); flaw >= 0) return flaw;
  std::iota(entries.sorted.begin(), entries.sorted.end(), Entry{0});
  const auto seat = [&](Entries group) {
    sort_by_size_and_site(group, sites, seats);
    const auto first = static_cast<uint32_t>(group.sorted.data() - entries.sorted.data());
    const auto last = static_cast<uint32_t>(first + group.sorted.size() - 1);
    for (uint32_t place = first; place <= last; ++place) {
      seats[index_of(entries.sorted[place])] = {place, first, last};
    }
  };
  if (const auto& given = call.inputs()[kLabels]) {
    const IndexVector labels(*given);
    sort_by(entries, [&](uint32_t index) { return static_cast<uint64_t>(labels[index]); });
    for_each_run(entries, 0, [&](Entry entry) { return labels[index_of(entry)]; }, seat);
  } else {
    seat(entries);
  }
  return -1;
}

}  // namespace bevops::nms

// Cuts the samples that have very many taps into stretches, so that their sums do not drift and
// their calls can be interrupted.
#pragma once

#include <array>
#include <optional>

#include "core/runtime/interruption.h"
#include "core/runtime/planning.h"
#include "cpu/double_totals.h"
#include "cpu/rows.h"

namespace bevops {

// Long enough that carrying its sum costs a few hundredths of making it.
inline constexpr int64_t kTapsPerStretch = 512;

// Calls visit_short(samples) for each run of samples that need no cutting, and visit_long(sample)
// for each of the others.
template <class Real, class VisitShort, class VisitLong>
void for_short_and_long_samples(const Taps<Real>& taps, VisitShort visit_short,
                                VisitLong visit_long) {
  const int64_t most =
      taps.starts != nullptr ? taps.first(taps.samples) - taps.first(0) : taps.per_sample;
  int64_t done = 0;
  for (int64_t s = 0; most > kTapsPerStretch && s < taps.samples; ++s) {
    if (taps.count(s) <= kTapsPerStretch) continue;
    if (done < s) visit_short(Range{done, s});
    visit_long(s);
    done = s + 1;
  }
  if (done < taps.samples) visit_short(Range{done, taps.samples});
}

// Calls visit(taps of one sample) for each stretch of a sample whose taps lie side by side.
template <class Real, class Visit>
void for_each_tap_stretch(const Taps<Real>& taps, int64_t sample, Visit visit) {
  const int64_t end = taps.first(sample) + taps.count(sample);
  for (int64_t first = taps.first(sample); first < end; first += kTapsPerStretch) {
    checkpoint();
    const std::array starts{first, std::min(first + kTapsPerStretch, end)};
    visit(Taps<Real>::ragged(taps.row, taps.weight, starts.data(), 1));
  }
}

// gather(taps, sums) fills `width` columns as RowKernels::gather does.
template <class Real, class Gather>
void gather_in_stretches(const Taps<Real>& taps, int64_t width, Rows<Real> sums, Gather gather) {
  std::optional<DoubleTotals> totals;
  for_short_and_long_samples(
      taps, [&](Range samples) { gather(taps.part(samples), sums.from(samples.begin)); },
      [&](int64_t sample) {
        if (!totals) totals.emplace(width);
        const Rows<Real> sum = sums.from(sample);
        for_each_tap_stretch(taps, sample, [&](const Taps<Real>& stretch) {
          if (stretch.first(0) > taps.first(sample)) totals->carry(sum.first);
          gather(stretch, sum);
        });
        totals->finish(sum.first);
      });
}

}  // namespace bevops

// The three things that sampling operators do with rows of channels: sum them with weights, add to
// them with weights, and take dot products with them. Lanes run across channels.
#pragma once

#include <cstdint>

#include "bevops/plan.h"
#include "core/views/matrix.h"

namespace bevops {

// Which rows each sample reads, and with what weights.
template <class Real>
struct Taps {
  const RowIndex<Real>* row = nullptr;
  const Real* weight = nullptr;
  int64_t samples = 0;
  int64_t per_sample = 0;
  // Tap t of sample s is at s * sample_stride + t * tap_stride.
  int64_t sample_stride = 0;
  int64_t tap_stride = 0;
  // If this is given, per_sample is 0, and sample s has the taps from starts[s] to starts[s + 1].
  const int64_t* starts = nullptr;

  static Taps ragged(const RowIndex<Real>* row, const Real* weight, const int64_t* starts,
                     int64_t samples) {
    return {.row = row, .weight = weight, .samples = samples, .tap_stride = 1, .starts = starts};
  }

  int64_t first(int64_t s) const { return starts != nullptr ? starts[s] : s * sample_stride; }
  int64_t count(int64_t s) const {
    return starts != nullptr ? starts[s + 1] - starts[s] : per_sample;
  }

  Taps part(Range range) const {
    Taps result = *this;
    result.samples = range.size();
    result.row += range.begin * sample_stride;
    result.weight += range.begin * sample_stride;
    if (starts != nullptr) result.starts += range.begin;
    return result;
  }

  // Calls visit(range) for runs that cover the taps. One of the two strides is always 1.
  template <class Visit>
  void for_each_run(Visit visit) const {
    if (tap_stride == 1) return visit(Range{first(0), first(samples)});
    for (int64_t t = 0; t < per_sample; ++t)
      visit(Range{t * tap_stride, (t * tap_stride) + samples});
  }
};

template <class Real>
struct Rows {
  Real* first = nullptr;
  int64_t pitch = 0;
  // Is read in place of row kOutside, with no branch. Just before `first` is fastest.
  // It is null if no tap is outside.
  Real* outside = nullptr;
  // They are seldom in cache, so scatter and dot ask for each sample's in advance.
  bool cold = false;

  // Of rows that have no outside one.
  Rows from(int64_t row) const { return {first + (row * pitch), pitch}; }
};

// Whether rows follow each other with no gap, and the outside row comes just before.
template <class Real>
bool is_packed(const Rows<const Real>& rows, int64_t width) {
  return rows.pitch == width && (rows.outside == nullptr || rows.outside + width == rows.first);
}

// Rows are handled in whole vectors: a width is 1, 4, 8 or a multiple of 16.
inline int64_t padded_width(int64_t channels) {
  if (channels <= 1) return 1;
  if (channels <= 8) return channels <= 4 ? 4 : 8;
  return round_up(channels, 16);
}

template <class Real>
struct RowKernels {
  // sums[s] = sum over t of weight(s,t) * source[row(s,t)]. This one also takes any width from 4
  // up.
  void (*gather)(Taps<Real>, Rows<const Real> source, int64_t width, Rows<Real> sums);
  // target[row(s,t)] += weight(s,t) * values[s], in the order of s and then t; kOutside is skipped
  void (*scatter)(Taps<Real>, Rows<const Real> values, int64_t width, Rows<Real> target);
  // products(s,t) = values[s] . source[row(s,t)], laid out like the weights
  void (*dot)(Taps<Real>, Rows<const Real> values, Rows<const Real> source, int64_t width,
              Real* products);
  // sum[i] += addend[i]
  void (*add)(const Real* addend, int64_t count, Real* sum);
};

// Those of the current vector target, for float or double.
template <class Real>
RowKernels<Real> row_kernels();

// A rough cost of adding one weighted row to a sum: 1.5 cycles to read its index and weight, and
// one for each 12 channels, which lies between one and two 8-lane vectors a cycle. Planners use it
// to decide how finely work is worth splitting.
inline double cycles_per_row(int64_t channels) {
  return 1.5 + (static_cast<double>(channels) / 12);
}

}  // namespace bevops

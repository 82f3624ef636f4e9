// What the back ends of nms_bev share.
#pragma once

#include <cstring>

#include "bevops/nms_bev.h"
#include "core/runtime/operator.h"
#include "ops/boxes/common/reading.h"

namespace bevops::nms {

enum InputIndex : uint8_t { kBoxes, kScores, kLabels };

// Keys rise as scores fall. Both zeros have one key.
BEVOPS_HOST_DEVICE inline uint64_t key_of_score(double score) {
  const double number = score + 0.0;
  uint64_t bits = 0;
  memcpy(&bits, &number, sizeof bits);
  return number < 0 ? bits : bits ^ (~uint64_t{0} >> 1);
}

inline bool is_padded(const Call& call) { return !call.has_data_dependent_output(); }

inline int64_t most_kept(const Call& call) {
  const int64_t count = call.input(kBoxes).shape[0];
  return std::min(count, call.options<NmsOptions>().max_keep.value_or(count));
}

// For a box that is not finite, or a score that is NaN.
[[noreturn]] void fail_on_row(const Call& call, InputIndex input, int64_t row);

Backend cpu();
Backend cuda();

}  // namespace bevops::nms

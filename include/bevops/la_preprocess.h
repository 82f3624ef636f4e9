// la_preprocess: transposes, pads and casts attention inputs in one pass.
//
//   query, key, value [B,S,N,D]  ->  row-major [B,N,S',D], S' = S rounded up to align_len
//
// - Each array has its own S, N and D. Padding rows are +0.
// - Inputs are float16, bfloat16 or float32. Conversion rounds to nearest-even, keeps subnormals
//   and overflows to infinity.
#pragma once

#include <cstdint>

#include "bevops/call.h"

namespace bevops {

enum class HalfType : uint8_t { kFloat16, kBFloat16 };

struct LaPreprocessOptions {
  int64_t align_len = 256;
  HalfType dtype = HalfType::kFloat16;
};

struct PreparedAttention {
  Array query;
  Array key;
  Array value;
};

Call la_preprocess_call(const ArrayView& query, const ArrayView& key, const ArrayView& value,
                        const LaPreprocessOptions& options = {});

inline PreparedAttention la_preprocess(const ArrayView& query, const ArrayView& key,
                                       const ArrayView& value,
                                       const LaPreprocessOptions& options = {},
                                       const Context& context = {}) {
  const auto outputs = la_preprocess_call(query, key, value, options).run(context);
  return {outputs[0], outputs[1], outputs[2]};
}

}  // namespace bevops

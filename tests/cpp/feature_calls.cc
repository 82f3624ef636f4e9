#include "bevops/features.h"
#include "sample_calls.h"

namespace bevops::testing {

std::vector<Call> feature_calls(const CallSize& size) {
  const auto& [n, channels, device] = size;
  const ArrayView image = size.floats({3, channels, 200, 300});
  const ArrayView grid = size.floats({3, n, 5, 2});
  const AttentionInputs attention{size.floats({2, 900, 4, channels}), CallSize::metadata({2, 2}),
                                  CallSize::metadata({2}), size.floats({2, n, 4, 2, 9, 2}),
                                  size.floats({2, n, 4, 2, 9})};
  const ArrayView tokens = size.floats({2, n, 24, channels});
  const AttentionInputs deformable{attention.value, attention.spatial_shapes,
                                   attention.level_start_index, size.floats({2, n, 4, 2, 2, 2}),
                                   size.floats({2, n, 4, 2, 2})};
  const AggregationInputs aggregation{
      size.floats({2, 900, 4 * channels}), CallSize::metadata({2, 2, 2}),
      CallSize::metadata({2, 2}), size.floats({2, n, 1, 2, 2}), size.floats({2, n, 1, 2, 2, 4})};
  const ArrayView sums = size.floats({2, n, 4 * channels});
  const ArrayView ranks = size.indices({std::min<int64_t>(n, INT32_MAX)});
  const BevPoolInputs pooled{size.floats({2, 6, 9, n, 1}), size.floats({2, 6, n, 1, channels}),
                             ranks, ranks, ranks};
  return {
      ms_deform_attn_call(deformable),
      ms_deform_attn_backward_call(sums, deformable),
      deformable_aggregation_call(aggregation),
      deformable_aggregation_backward_call(sums, aggregation),
      bev_pool_call(pooled, {1, 3, n}),
      bev_pool_backward_call(size.floats({2, channels, 1, 3, n}), pooled, {1, 3, n}),
      grid_sample_call(image, grid, {.mode = Interpolation::kBicubic}),
      grid_sample_backward_call(size.floats({3, channels, n, 5}), image, grid),
      geometric_kernel_attention_call(attention),
      geometric_kernel_attention_backward_call(sums, attention),
      la_preprocess_call(tokens, tokens, tokens),
  };
}

}  // namespace bevops::testing

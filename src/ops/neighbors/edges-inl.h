// The parts of a result that repeat one value.
#if defined(BEVOPS_OPS_NEIGHBORS_EDGES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BEVOPS_OPS_NEIGHBORS_EDGES_INL_H
#undef BEVOPS_OPS_NEIGHBORS_EDGES_INL_H
#else
#define BEVOPS_OPS_NEIGHBORS_EDGES_INL_H
#endif

#include "bevops/plan.h"
#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {

HWY_INLINE void fill_indices(int64_t* to, int64_t count, int64_t value) {
  const hn::ScalableTag<int64_t> d;
  for (int64_t i = 0; i < count; i += kLanes<decltype(d)>) {
    store_first(hn::Set(d, value), count - i, to + i);
  }
}

inline void fill_query_row(int64_t* row, const int64_t* starts, Range queries) {
  for (int64_t query = queries.begin; query < queries.end; ++query)
    fill_indices(row + starts[query], starts[query + 1] - starts[query], query);
}

}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

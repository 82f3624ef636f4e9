// The parts of a result that repeat one value.
#if defined(BEVOPS_OPS_NEIGHBORS_EDGES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BEVOPS_OPS_NEIGHBORS_EDGES_INL_H
#undef BEVOPS_OPS_NEIGHBORS_EDGES_INL_H
#else
#define BEVOPS_OPS_NEIGHBORS_EDGES_INL_H
#endif

#include "core/runtime/interruption.h"
#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {

HWY_INLINE void fill_indices(int64_t* to, int64_t count, int64_t value) {
  const hn::ScalableTag<int64_t> d;
  for (int64_t i = 0; i < count; i += kLanes<decltype(d)>) {
    store_first(hn::Set(d, value), count - i, to + i);
  }
}

// Calls visit(query) for each. Their rows, `numbers` in all, may take long to write.
template <class Visit>
HWY_INLINE void for_each_query(Range queries, int64_t numbers, Visit visit) {
  constexpr int64_t kNumbersPerCheck = 1 << 20;
  const int64_t stretch = 1 + (queries.size() / (1 + (numbers / kNumbersPerCheck)));
  for (int64_t first = queries.begin; first < queries.end; first += stretch) {
    checkpoint();
    const int64_t end = std::min(first + stretch, queries.end);
    for (int64_t query = first; query < end; ++query) visit(query);
  }
}

inline void fill_query_row(int64_t* row, const int64_t* starts, Range queries) {
  for_each_query(queries, starts[queries.end] - starts[queries.begin], [=](int64_t query) HWY_ATTR {
    fill_indices(row + starts[query], starts[query + 1] - starts[query], query);
  });
}

inline void pad_rows(int64_t* indices, int64_t length, const int64_t* counts, Range queries) {
  for_each_query(queries, queries.size() * length, [=](int64_t query) HWY_ATTR {
    fill_indices(indices + (query * length) + counts[query], length - counts[query], -1);
  });
}

}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// The CPU's search when k is a large share of the points. One query at a time measures them all,
// and a radix sort orders the k nearest.
#if defined(BEVOPS_OPS_POINTS_NEIGHBORS_RANKING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BEVOPS_OPS_POINTS_NEIGHBORS_RANKING_INL_H
#undef BEVOPS_OPS_POINTS_NEIGHBORS_RANKING_INL_H
#else
#define BEVOPS_OPS_POINTS_NEIGHBORS_RANKING_INL_H
#endif

#include "cpu/select-inl.h"
#include "cpu/sort.h"
#include "ops/points/common/points-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {

// One worker's memory. Each array has room for every point, and a vector more.
template <class Real>
struct Ranking {
  // `points` are finite and in index order, and have at least k besides the one of index `skipped`.
  HWY_NOINLINE HWY_FLATTEN void write(const Points<Real> points, const Points<Real> query,
                                      int64_t k, int64_t skipped, int64_t* neighbors) const {
    const hn::ScalableTag<Real> d;
    const Repeated<Real, 0> centre(query.data, query.pitch);
    for (int64_t i = 0; i < points.size; i += kLanes<decltype(d)>)
      hn::StoreU(centre.distances(points, i), d, distances + i);
    for (int64_t i = 0; i < points.size; ++i) places[i] = index_as<Real>(i);
    const int64_t wanted = k + (skipped >= 0 ? 1 : 0);
    if (wanted < points.size) keep_smallest(distances, places, points.size, wanted, spare);

    const uint64_t* item = sort(wanted);
    for (const int64_t* const end = neighbors + k; neighbors != end; ++item) {
      *neighbors = points.index(static_cast<uint32_t>(*item));
      neighbors += static_cast<int>(*neighbors != skipped);
    }
  }

  // A distance's bits order as it does. An item holds 32 of them at a time above its place.
  HWY_INLINE const uint64_t* sort(int64_t count) const {
    uint64_t* from = items[0];
    uint64_t* other = items[1];
    for (int64_t i = 0; i < count; ++i) from[i] = std::bit_cast<RowIndex<Real>>(places[i]);
    for (size_t shift = 0; shift < 8 * sizeof(Real); shift += 32) {
      for (int64_t i = 0; i < count; ++i) {
        const auto place = static_cast<uint32_t>(from[i]);
        const auto bits = static_cast<uint64_t>(std::bit_cast<RowIndex<Real>>(distances[place]));
        from[i] = (bits >> shift << 32) | place;
      }
      if (radix_sort({from, from + count}, other, {32, 64}) == other) std::swap(from, other);
    }
    return from;
  }

  Real* distances;
  Real* places;
  Real* spare;
  uint64_t* items[2];
};

}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// With many axes, boxes rule out little, and one query's distance is a long chain of additions. So
// several queries first go through the candidates together, with fused products, and mark the
// vectors that may hold a neighbour. Only those then get the exact distance.
#if defined(BEVOPS_OPS_POINTS_NEIGHBORS_SIEVE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BEVOPS_OPS_POINTS_NEIGHBORS_SIEVE_INL_H
#undef BEVOPS_OPS_POINTS_NEIGHBORS_SIEVE_INL_H
#else
#define BEVOPS_OPS_POINTS_NEIGHBORS_SIEVE_INL_H
#endif

#include <cmath>
#include <limits>

#include "cpu/simd-inl.h"
#include "ops/points/common/points.h"
#include "ops/points/neighbors/radius_plan.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {

template <class Real>
class Sieve {
  using D = hn::ScalableTag<Real>;
  using V = hn::Vec<D>;
  static constexpr int kQueries = neighbors::kSievedQueries;
  static constexpr int64_t kPointsAhead = 128 / sizeof(Real);

 public:
  // A fused sum and the exact one each round at most twice for an axis, or lose a subnormal.
  Sieve(Real squared_radius, int64_t dimensions, Real* packet, uint8_t* marks)
      : packet_(packet), marks_(marks) {
    using Limits = std::numeric_limits<Real>;
    const auto steps = static_cast<Real>(dimensions + 1);
    const Real slack = std::exp(2 * steps * Limits::epsilon());
    outer_ = (squared_radius * slack) + (steps * Limits::min());
    inner_ = (std::min(squared_radius, Limits::max()) / slack) - (steps * Limits::min());
  }

  // Returns how many points it has been through. It stops once each query surely has `enough`.
  HWY_NOINLINE HWY_FLATTEN int64_t mark(const Points<Real>& queries, const Points<Real> points,
                                        int64_t enough) const {
    const D d;
    pack(queries);
    int64_t sure[kQueries] = {};
    for (int64_t i = 0; i < points.size; i += kLanes<D>) {
      V sums[kQueries];
      add_squares(points, i, sums);
      auto any = sums[0] <= hn::Set(d, outer_);
      BEVOPS_UNROLL
      for (const V sum : sums) any = hn::Or(any, sum <= hn::Set(d, outer_));
      marks_[i / kLanes<D>] = 0;
      if (hn::AllFalse(d, any)) continue;
      unsigned bits = 0;
      BEVOPS_UNROLL
      for (int q = 0; q < kQueries; ++q) {
        bits |= static_cast<unsigned>(!hn::AllFalse(d, sums[q] <= hn::Set(d, outer_))) << q;
        sure[q] += count_true(d, sums[q] < hn::Set(d, inner_));
      }
      marks_[i / kLanes<D>] = static_cast<uint8_t>(bits);
      if (std::ranges::min(sure) >= enough) return std::min(i + kLanes<D>, points.size);
    }
    return points.size;
  }

  // Of the vector that begins at `point`.
  HWY_INLINE bool is_marked(int64_t query, int64_t point) const {
    return ((marks_[point / kLanes<D>] >> query) & 1) != 0;
  }

 private:
  // Spare places repeat the last query.
  HWY_INLINE void pack(const Points<Real>& queries) const {
    for (int64_t axis = 0; axis < queries.dimensions; ++axis) {
      for (int64_t q = 0; q < kQueries; ++q)
        packet_[(axis * kQueries) + q] = queries.column(axis)[std::min(q, queries.size - 1)];
    }
  }

  HWY_INLINE void add_squares(const Points<Real>& points, int64_t i, V (&sums)[kQueries]) const {
    BEVOPS_UNROLL
    for (V& sum : sums) sum = hn::Zero(D());
    const Real* query = packet_;
    for (int64_t axis = 0; axis < points.dimensions; ++axis, query += kQueries) {
      // The hardware follows fewer streams than there are axes.
      __builtin_prefetch(points.column(axis) + i + kPointsAhead);
      const V coordinates = hn::LoadU(D(), points.column(axis) + i);
      BEVOPS_UNROLL
      for (int q = 0; q < kQueries; ++q) {
        const V difference = coordinates - splat<V>(query[q]);
        sums[q] = hn::MulAdd(difference, difference, sums[q]);
      }
    }
  }

  Real* packet_;
  uint8_t* marks_;
  Real outer_;  // no neighbour's fused sum is above it
  Real inner_;  // every fused sum below it is a neighbour's
};

}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

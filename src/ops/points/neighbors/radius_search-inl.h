// The CPU's search within a radius. It halves a group of queries again and again, and each time
// keeps of the group's candidates only those that can reach its bounding box. Small groups then
// scan what is left. Every step is a stable vector filter, so neighbours come out in index order
// with no sort, in any number of dimensions and whatever the extent of the scene.
#if defined(BEVOPS_OPS_NEIGHBORS_RADIUS_SEARCH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BEVOPS_OPS_NEIGHBORS_RADIUS_SEARCH_INL_H
#undef BEVOPS_OPS_NEIGHBORS_RADIUS_SEARCH_INL_H
#else
#define BEVOPS_OPS_NEIGHBORS_RADIUS_SEARCH_INL_H
#endif

#include <cmath>

#include "core/runtime/interruption.h"
#include "cpu/select-inl.h"
#include "ops/points/common/points-inl.h"
#include "ops/points/neighbors/radius_plan.h"
#include "ops/points/neighbors/sieve-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {

// Where a search puts what it finds.
struct Findings {
  int64_t* counts = nullptr;  // for each query
  // Null in a search that only counts.
  int64_t* neighbors = nullptr;
  // Where each query's neighbours begin, once they are counted; if null, at query * row_length.
  const int64_t* starts = nullptr;
  int64_t row_length = 0;
};

// One worker's memory.
template <class Real>
struct SearchScratch {
  Points<Real> stack;  // candidate lists, one after another; as long as x
  Spare<Real> spare;
  Real* distances = nullptr;
  Bounds<Real> bounds;
  Real* packet = nullptr;
  uint8_t* marks = nullptr;
};

// kDimensions is 0 if the number is known only at run time.
template <class Real, int kDimensions, bool kOnlyCounts>
class RadiusSearch {
  using D = hn::ScalableTag<Real>;
  using V = hn::Vec<D>;
  using Point = Repeated<Real, kDimensions>;

 public:
  RadiusSearch(const neighbors::Rule& rule, const SearchScratch<Real>& scratch, Findings findings)
      : rule_(rule),
        squared_radius_(rule.squared_radius<Real>()),
        scratch_(scratch),
        findings_(findings) {}

  void run(const Points<Real>& queries, const Points<Real>& candidates) const {
    descend(queries, {candidates}, scratch_.stack);
  }

 private:
  struct Candidates {
    Points<Real> points;
    // When counting: how many more were dropped, since they are near every query of the group.
    int64_t certain = 0;
  };

  static HWY_INLINE int64_t dimensions(const Points<Real>& points) {
    return kDimensions != 0 ? kDimensions : points.dimensions;
  }

  // `free` always has room for a copy of `candidates`.
  void descend(Points<Real> queries, Candidates candidates, Points<Real> free) const {
    for (;;) {
      checkpoint();
      find_bounds(queries, scratch_.bounds);
      const Candidates kept = filter(candidates, free);
      const int64_t size = kept.points.size;
      const auto cut = neighbors::worth_halving(queries.size, size, dimensions(queries))
                           ? choose_cut(scratch_.bounds, dimensions(queries))
                           : std::nullopt;
      if (!cut) return scan_in_stretches(queries, kept);
      // A list that has halved always fits, so the stack never outgrows the first list.
      if (2 * size <= free.size && size < candidates.points.size) {
        candidates = kept;
        free = free.part({size, free.size});
      }
      // Recursion takes the smaller side, which bounds its depth.
      auto [smaller, larger] = partition(queries, *cut, scratch_.spare);
      if (smaller.size > larger.size) std::swap(smaller, larger);
      descend(smaller, candidates, free);
      queries = larger;
    }
  }

  static HWY_INLINE V nearest_in_box(const Points<Real>& points, int64_t i, const Point& low,
                                     const Point& high) {
    return sum_of_squares(dimensions(points), [&](int64_t axis) HWY_ATTR {
      return gap_to_box(hn::LoadU(D(), points.column(axis) + i), low[axis], high[axis]);
    });
  }

  static HWY_INLINE V farthest_in_box(const Points<Real>& points, int64_t i, const Point& low,
                                      const Point& high) {
    return sum_of_squares(dimensions(points), [&](int64_t axis) HWY_ATTR {
      return reach_across_box(hn::LoadU(D(), points.column(axis) + i), low[axis], high[axis]);
    });
  }

  // Candidates matter while they are nearer than `limit`. Once as many as the cap are that near to
  // the whole box, later ones matter only if they can displace one: if nearer than `then`.
  struct Limits {
    Real limit;
    Real then;
  };

  HWY_FLATTEN Limits limits_for(const Points<Real> points) const {
    const Limits keep_first{squared_radius_, 0};
    if (kOnlyCounts || !rule_.nearest) return keep_first;
    const D d;
    const Point low(scratch_.bounds.low, 1);
    const Point high(scratch_.bounds.high, 1);
    int64_t count = 0;
    for (int64_t i = 0; i < points.size; i += kLanes<D>) {
      const V far = farthest_in_box(points, i, low, high);
      const auto within =
          hn::And(far < hn::Set(d, squared_radius_), first_lanes(d, points.size - i));
      count += Compressor(d, within).store(far, scratch_.distances + count);
    }
    if (count < rule_.cap) return keep_first;
    const Real bound = nth_smallest(scratch_.distances, count, rule_.cap, scratch_.spare.second);
    return {std::nextafter(bound, std::numeric_limits<Real>::infinity()), bound};
  }

  HWY_FLATTEN Candidates filter(const Candidates& candidates, const Points<Real> free) const {
    const D d;
    const Points<Real> points = candidates.points;
    const Point low(scratch_.bounds.low, 1);
    const Point high(scratch_.bounds.high, 1);
    const Limits limits = limits_for(points);
    const int64_t cap = rule_.cap;
    const bool tracks_certain = kOnlyCounts || rule_.capped;
    V limit = hn::Set(d, limits.limit);
    int64_t certain = candidates.certain;
    int64_t size = 0;
    for (int64_t i = 0; i < points.size; i += kLanes<D>) {
      auto keep =
          hn::And(nearest_in_box(points, i, low, high) < limit, first_lanes(d, points.size - i));
      if (hn::AllFalse(d, keep)) continue;
      if (tracks_certain) {
        const auto sure = hn::And(keep, farthest_in_box(points, i, low, high) < limit);
        certain += count_true(d, sure);
        if constexpr (kOnlyCounts) keep = hn::AndNot(sure, keep);
      }
      const Compressor compressor(d, keep);
      for (int64_t axis = 0; axis < dimensions(points) + (kOnlyCounts ? 0 : 1); ++axis) {
        compressor.store(hn::LoadU(d, points.column(axis) + i), free.column(axis) + size);
      }
      size += count_true(d, keep);
      if (certain < cap) continue;
      if (limits.then == 0) break;
      limit = hn::Set(d, limits.then);
    }
    if (kOnlyCounts && certain >= cap) size = 0;
    // No query is near NaN, so a scan needs no mask for its last vector.
    hn::StoreU(hn::NaN(d), d, free.column(0) + size);
    return {free.part({0, size}), kOnlyCounts ? certain : 0};
  }

  // Queries that no cut divides, such as duplicates, may be many and have many candidates.
  HWY_INLINE void scan_in_stretches(const Points<Real>& queries,
                                    const Candidates& candidates) const {
    constexpr int64_t kCoordinatesPerCheck = 1 << 22;
    const int64_t each = (candidates.points.size + 1) * dimensions(queries);
    if (approximate_product(queries.size, each) <= kCoordinatesPerCheck)
      return scan(queries, candidates);
    const int64_t stretch =
        round_up(ceil_div(kCoordinatesPerCheck, each), neighbors::kSievedQueries);
    for (int64_t i = 0; i * stretch < queries.size; ++i) {
      checkpoint();
      scan(queries.part(piece(i, stretch, queries.size)), candidates);
    }
  }

  HWY_NOINLINE HWY_FLATTEN void scan(const Points<Real> queries,
                                     const Candidates candidates) const {
    if (dimensions(queries) < neighbors::kSievedDimensions) {
      for (int64_t q = 0; q < queries.size; ++q)
        scan_one(queries, q, candidates, [](int64_t /*point*/) { return true; });
      return;
    }
    const Sieve<Real> sieve(squared_radius_, queries.dimensions, scratch_.packet, scratch_.marks);
    const int64_t enough =
        rule_.nearest && !kOnlyCounts ? INT64_MAX : rule_.cap - candidates.certain;
    for (int64_t i = 0; i * neighbors::kSievedQueries < queries.size; ++i) {
      const Points<Real> some = queries.part(piece(i, neighbors::kSievedQueries, queries.size));
      Candidates seen = candidates;
      seen.points.size = sieve.mark(some, candidates.points, enough);
      for (int64_t q = 0; q < some.size; ++q)
        scan_one(some, q, seen, [&](int64_t point) HWY_ATTR { return sieve.is_marked(q, point); });
    }
  }

  // may_be_near(i) is false only if the vector of candidates at i holds no neighbour.
  HWY_INLINE void scan_one(const Points<Real>& queries, int64_t q, const Candidates& candidates,
                           auto may_be_near) const {
    const Point query(queries.data + q, queries.pitch);
    const int64_t index = queries.index(q);
    if constexpr (kOnlyCounts) {
      // The box left out non-finite coordinates, so nothing is certain for such a query.
      const V self = sum_of_squares(
          dimensions(queries), [&](int64_t axis) HWY_ATTR { return query[axis] * hn::Zero(D()); });
      findings_.counts[index] =
          hn::GetLane(self) == 0 ? without_self(count(query, candidates, may_be_near)) : 0;
    } else {
      const int64_t found = rule_.nearest ? pick_nearest(query, candidates.points, may_be_near)
                                          : pick_first(query, candidates.points, may_be_near);
      write(index, without_self(found));
    }
  }

  // A query that finds anything is within the radius of itself. If the cap has kept it out, all the
  // picks have lower indices, and the last one is the one to go.
  HWY_INLINE int64_t without_self(int64_t found) const {
    return rule_.skips_self ? std::max<int64_t>(found - 1, 0) : found;
  }

  HWY_INLINE int64_t count(const Point& query, const Candidates& candidates,
                           auto may_be_near) const {
    const V limit = hn::Set(D(), squared_radius_);
    int64_t found = candidates.certain;
    for (int64_t i = 0; i < candidates.points.size && found < rule_.cap; i += kLanes<D>) {
      if (may_be_near(i)) found += count_true(D(), query.distances(candidates.points, i) < limit);
    }
    return std::min(found, rule_.cap);
  }

  // The picks go to spare.first.
  HWY_INLINE int64_t pick_first(const Point& query, const Points<Real>& points,
                                auto may_be_near) const {
    const D d;
    const V limit = hn::Set(d, squared_radius_);
    const int64_t cap = rule_.cap;
    Real* const picks = scratch_.spare.first;
    int64_t found = 0;
    for (int64_t i = 0; i < points.size && found < cap; i += kLanes<D>) {
      if (!may_be_near(i)) continue;
      found += Compressor(d, query.distances(points, i) < limit)
                   .store(hn::LoadU(d, points.indices() + i), picks + found);
    }
    return std::min(found, cap);
  }

  HWY_INLINE int64_t pick_nearest(const Point& query, const Points<Real>& points,
                                  auto may_be_near) const {
    const D d;
    const V limit = hn::Set(d, squared_radius_);
    Real* const picks = scratch_.spare.first;
    Real* const picked_distances = scratch_.distances;
    int64_t found = 0;
    for (int64_t i = 0; i < points.size; i += kLanes<D>) {
      if (!may_be_near(i)) continue;
      const V distance = query.distances(points, i);
      const Compressor compressor(d, distance < limit);
      compressor.store(distance, picked_distances + found);
      found += compressor.store(hn::LoadU(d, points.indices() + i), picks + found);
    }
    if (found <= rule_.cap) return found;
    keep_smallest(picked_distances, picks, found, rule_.cap, scratch_.spare.second);
    return rule_.cap;
  }

  HWY_INLINE void write(int64_t query, int64_t found) const {
    const hn::ScalableTag<int64_t> wide;
    const hn::Rebind<Real, decltype(wide)> d;
    const hn::RebindToSigned<decltype(d)> di;
    const Real* const picks = scratch_.spare.first;
    int64_t* to = findings_.neighbors;
    if (findings_.starts != nullptr) {
      to += findings_.starts[query];
    } else {
      to += query * findings_.row_length;
      findings_.counts[query] = found;
    }
    for (int64_t i = 0; i < found; i += kLanes<decltype(wide)>) {
      auto indices = hn::BitCast(di, hn::LoadU(d, picks + i));
      if (rule_.skips_self) {
        indices = hn::IfThenElse(indices < splat<decltype(indices)>(query), indices,
                                 hn::BitCast(di, hn::LoadU(d, picks + i + 1)));
      }
      if constexpr (sizeof(Real) == 8) {
        store_first(indices, found - i, to + i);
      } else {
        store_first(hn::PromoteTo(wide, indices), found - i, to + i);
      }
    }
  }

  neighbors::Rule rule_;
  Real squared_radius_;
  SearchScratch<Real> scratch_;
  Findings findings_;
};

}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

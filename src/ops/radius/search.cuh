// The neighbour search on CUDA. A warp takes one query and walks its candidates in index order, 32
// at a time; a ballot puts the hits in order.
#pragma once

#include <limits>

#include "ops/radius/cell_grid.cuh"
#include "ops/radius/radius.h"

namespace bevops::gpu {

#include "ops/radius/distance.inc"

inline constexpr int kWarpShift = 5;
// A scene up to this size is scanned whole, which is quicker than finding a list.
inline constexpr int64_t kSmallScene = 512;

template <class Real>
struct SearchSpace {
  Columns<Real> x, y;
  SceneIndex scenes_x, scenes_y;
  neighbors::Rule<Real> rule;
  CellGrid grid;
};

// kDimensions is 0 if the number is known only at run time.
template <class Real, int kDimensions>
class Walk {
 public:
  __device__ Walk(const SearchSpace<Real>& space, const Team& warp)
      : space_(space), lane_(warp.lane), query_(warp.item) {
    const int64_t scene = space.scenes_y.scene_of(query_);
    list_ = scene_ = space.scenes_x.points_in(scene);
    if (space.grid.lists != nullptr && scene_.end - scene_.begin > kSmallScene) {
      listed_ = space.grid.points;
      list_ = space.grid.list_for(space.y, query_, scene);
    }
    BEVOPS_UNROLL
    for (int axis = 0; axis < kDimensions; ++axis) held_[axis] = space.y.at(query_, axis);
  }

  __device__ bool covers_whole_scene() const { return listed_ == nullptr; }

  // Calls visit(point, squared distance) in every lane until it returns false. A lane with no
  // candidate has an infinite distance.
  template <class Visit>
  BEVOPS_LANEWISE void for_each(Visit visit) const {
    for (int64_t first = list_.begin; first < list_.end; first += kWarpSize) {
      int64_t point = first + lane_;
      if (listed_ != nullptr) point = point < list_.end ? int64_t{listed_[point]} : -1;
      Real distance = std::numeric_limits<Real>::infinity();
      if (point >= scene_.begin && point < scene_.end) distance = distance_to(point);
      if (!visit(point, distance)) return;
    }
  }

 private:
  BEVOPS_LANEWISE Real distance_to(int64_t point) const {
    return sum_of_squares(kDimensions != 0 ? kDimensions : space_.x.dimensions, [&](int64_t axis) {
      return space_.x.at(point, axis) -
             (kDimensions != 0 ? held_[axis] : space_.y.at(query_, axis));
    });
  }

  const SearchSpace<Real>& space_;
  int lane_;
  int64_t query_;
  Range scene_;
  Range list_;
  const uint32_t* listed_ = nullptr;
  Real held_[kDimensions != 0 ? kDimensions : 1];
};

// Counts the lanes that say yes, over successive calls.
struct Tally {
  // Returns how many came before this lane.
  __device__ int64_t add(bool yes, int lane) {
    const unsigned lanes = __ballot_sync(kWholeWarp, yes);
    const int64_t before = total + __popc(lanes & ((1U << lane) - 1));
    total += __popc(lanes);
    return before;
  }

  int64_t total = 0;
};

// Candidates nearer than `distance` are kept, and the first `ties` at exactly that distance.
template <class Real>
struct Cutoff {
  Real distance;
  int64_t ties = 0;
};

inline constexpr int kDigitBits = 8;
inline constexpr int kDigits = 1 << kDigitBits;
inline constexpr size_t kHistogramBytes = sizeof(unsigned) * kDigits * (kBlockSize / kWarpSize);

// The cutoff that keeps the `cap` nearest of those within `limit`, of which there must be so many.
// Distances order as their bits do, so it is found a digit at a time, from a histogram of each.
template <class Real, class Candidates>
BEVOPS_LANEWISE Cutoff<Real> select_nearest(const Candidates& walk, int lane, Real limit,
                                            int64_t cap) {
  using Bits = std::conditional_t<sizeof(Real) == 4, uint32_t, uint64_t>;
  constexpr int kDigitsPerLane = kDigits / kWarpSize;
  unsigned* const histogram = shared_memory<unsigned>() + (thread_in_block() / kWarpSize * kDigits);
  unsigned* const own = histogram + (lane * kDigitsPerLane);
  Bits prefix = 0;
  auto wanted = static_cast<unsigned>(cap);
  for (int shift = (8 * sizeof(Real)) - kDigitBits; shift >= 0; shift -= kDigitBits) {
    for (int i = 0; i < kDigitsPerLane; ++i) own[i] = 0;
    __syncwarp();
    walk.for_each([&](int64_t /*point*/, Real distance) {
      const Bits digits = std::bit_cast<Bits>(distance) >> shift;
      if (distance < limit && digits >> kDigitBits == prefix)
        atomicAdd(histogram + (digits % kDigits), 1U);
      return true;
    });
    __syncwarp();

    unsigned count = 0;
    for (int i = 0; i < kDigitsPerLane; ++i) count += own[i];
    unsigned through = count;
    for (int step = 1; step < kWarpSize; step *= 2) {
      const unsigned lower = __shfl_up_sync(kWholeWarp, through, step);
      if (lane >= step) through += lower;
    }
    // Each lane answers as if the wanted one were among its digits; one is right.
    unsigned rest = wanted - (through - count);
    int digit = 0;
    for (; digit + 1 < kDigitsPerLane && rest > own[digit]; ++digit) rest -= own[digit];
    const int right = __popc(__ballot_sync(kWholeWarp, through < wanted));
    prefix =
        (prefix << kDigitBits) + __shfl_sync(kWholeWarp, (lane * kDigitsPerLane) + digit, right);
    wanted = __shfl_sync(kWholeWarp, rest, right);
  }
  return {std::bit_cast<Real>(prefix), wanted};
}

template <class Real, int kDimensions>
struct CountNeighbors {
  SearchSpace<Real> space;
  int64_t* counts;

  __device__ void operator()(int64_t block) const {
    const Team warp(block, kWarpShift);
    if (warp.item >= space.y.size) return;
    Tally found;
    Walk<Real, kDimensions>(space, warp).for_each([&](int64_t /*point*/, Real distance) {
      found.add(distance < space.rule.squared_radius, warp.lane);
      return found.total < space.rule.cap;
    });
    if (warp.lane == 0) counts[warp.item] = std::min(found.total, space.rule.cap);
  }
};

struct Findings {
  int64_t* neighbors;
  // As edges: where each query's begin, and the row that repeats the query. Or else null.
  const int64_t* starts;
  int64_t* queries;
  // Padded: the length of a query's row, and the counts.
  int64_t row_length;
  int64_t* counts;
};

template <class Real, int kDimensions>
struct WriteNeighbors {
  SearchSpace<Real> space;
  Findings findings;
  // The nearest are sought in grids of growing reach. A query is `settled` by the first that holds
  // enough within its reach, or else by the last.
  bool last_grid;
  uint8_t* settled;

  __device__ void operator()(int64_t block) const {
    const Team warp(block, kWarpShift);
    if (warp.item >= space.y.size || (settled != nullptr && settled[warp.item] != 0)) return;
    const Walk<Real, kDimensions> walk(space, warp);
    const int64_t cap = space.rule.cap;
    Cutoff<Real> cutoff{space.rule.squared_radius};
    if (space.rule.nearest) {
      const bool sees_all = last_grid || walk.covers_whole_scene();
      const Real limit = sees_all ? cutoff.distance : Min(cutoff.distance, squared_reach());
      Tally within;
      Tally coincident;
      walk.for_each([&](int64_t /*point*/, Real distance) {
        within.add(distance < limit, warp.lane);
        coincident.add(distance == 0 && distance < cutoff.distance, warp.lane);
        return coincident.total < cap;
      });
      if (coincident.total >= cap) {
        cutoff = {0, cap};
      } else if (within.total >= cap) {
        cutoff = select_nearest(walk, warp.lane, limit, cap);
      } else if (!sees_all) {
        return;
      }
      __syncwarp();
      if (settled != nullptr && warp.lane == 0) settled[warp.item] = 1;
    }
    write(walk, warp, cutoff);
  }

  // Slightly short, so that every point this near is certainly in the query's list.
  __device__ Real squared_reach() const {
    const auto reach = static_cast<Real>(0.999 * space.grid.hash.reach());
    return reach * reach;
  }

  BEVOPS_LANEWISE void write(const Walk<Real, kDimensions>& walk, const Team& warp,
                             Cutoff<Real> cutoff) const {
    const int64_t query = warp.item;
    const int64_t cap = space.rule.cap;
    const int64_t start =
        findings.starts != nullptr ? findings.starts[query] : query * findings.row_length;
    Tally found;
    Tally ties;
    walk.for_each([&](int64_t point, Real distance) {
      bool keep = distance < cutoff.distance;
      if (cutoff.ties > 0) {
        const bool tied = distance == cutoff.distance;
        keep |= ties.add(tied, warp.lane) < cutoff.ties && tied;
      }
      const int64_t place = found.add(keep, warp.lane);
      if (keep && place < cap) {
        findings.neighbors[start + place] = point;
        if (findings.queries != nullptr) findings.queries[start + place] = query;
      }
      return found.total < cap;
    });
    if (findings.starts != nullptr) return;
    const int64_t count = std::min(found.total, cap);
    if (warp.lane == 0) findings.counts[query] = count;
    for (int64_t i = count + warp.lane; i < findings.row_length; i += kWarpSize)
      findings.neighbors[start + i] = -1;
  }
};

}  // namespace bevops::gpu

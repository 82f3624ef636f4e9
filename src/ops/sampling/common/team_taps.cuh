// Hands a sample's taps to every lane of its team, a few at a time. The sample is a list of points:
//
//   kTaps          of each point
//   count          of its points, the same for every sample; left out if there is always one
//   at(point)      returns Taps<Real, kTaps>
//   store_grads(point, rows, products, to)
//                  with each tap's row times the output's gradient
//
// All lanes of a warp must make these calls together.
#pragma once

#include "cuda/elements.cuh"
#include "cuda/warp.cuh"
#include "ops/sampling/common/cuda_plan.h"

namespace bevops::gpu {

template <class Real, int kCount>
struct Taps {
  Pack<RowIndex<Real>, kCount> rows;
  Pack<Real, kCount> weights;
};

// Of a point that finds its four rows as whole numbers of the real type.
template <class Real, class Point>
BEVOPS_LANEWISE Taps<Real, kQuad> taps_of(const Point& point) {
  Taps<Real, kQuad> taps;
  Real keys[kQuad];
  point.find_taps(keys, taps.weights.at);
  BEVOPS_UNROLL
  for (int tap = 0; tap < kQuad; ++tap) taps.rows.at[tap] = static_cast<RowIndex<Real>>(keys[tap]);
  return taps;
}

template <class List>
concept SinglePoint = !requires(List list) { list.count; };

// Every lane works out the one point, which costs a warp no more than one lane doing so.
template <class Real, class List>
class OwnTaps {
 public:
  static constexpr int kAtOnce = std::min(List::kTaps, kQuad);

  __device__ OwnTaps(const Team& team, const List& list)
      : team_(team), list_(list), taps_(list.at(0)) {}

  static size_t shared_bytes(int /*team_shift*/) { return 0; }

  template <class Visit>
  BEVOPS_LANEWISE void for_each(Visit visit) const {
    BEVOPS_UNROLL
    for (int first = 0; first < List::kTaps; first += kAtOnce) visit(from(first));
  }

  // multiply(taps) returns this lane's part of their products. If `wanted`, they go to `to`.
  template <class Multiply, class Target>
  BEVOPS_LANEWISE void find_grads(Multiply multiply, bool wanted, const Target& to) const {
    Pack<Real, List::kTaps> products;
    BEVOPS_UNROLL
    for (int first = 0; first < List::kTaps; first += kAtOnce) {
      const Pack<Real, kAtOnce> parts = multiply(from(first));
      BEVOPS_UNROLL
      for (int i = 0; i < kAtOnce; ++i) products.at[first + i] = parts.at[i];
    }
    products = team_.sum(products);
    if (wanted && team_.lane == 0) list_.store_grads(0, taps_.rows, products, to);
  }

 private:
  BEVOPS_LANEWISE Taps<Real, kAtOnce> from(int first) const {
    Taps<Real, kAtOnce> some;
    BEVOPS_UNROLL
    for (int i = 0; i < kAtOnce; ++i) {
      some.rows.at[i] = taps_.rows.at[first + i];
      some.weights.at[i] = taps_.weights.at[first + i];
    }
    return some;
  }

  const Team& team_;
  const List& list_;
  Taps<Real, List::kTaps> taps_;
};

// Lanes work out a run of points between them, and pass the taps round through shared memory.
template <class Real, class List>
class SharedTaps {
 public:
  __device__ SharedTaps(const Team& team, const List& list)
      : team_(team),
        list_(list),
        quads_(shared_memory<Quad>() + ((thread_in_block() >> team.shift) * pitch(team.shift))) {}

  static size_t shared_bytes(int team_shift) {
    return sizeof(Quad) * pitch(team_shift) * (kBlockSize >> team_shift);
  }

  template <class Visit>
  BEVOPS_LANEWISE void for_each(Visit visit) const {
    for_each_run([&](int64_t /*first*/, int quads) {
      BEVOPS_UNROLL_TWICE
      for (int quad = 0; quad < quads; ++quad) visit(Quad(quads_[quad]));
    });
  }

  // As OwnTaps's. Products take the place of the weights.
  template <class Multiply, class Target>
  BEVOPS_LANEWISE void find_grads(Multiply multiply, bool wanted, const Target& to) const {
    for_each_run([&](int64_t first, int quads) {
      BEVOPS_NO_UNROLL
      for (int quad = 0; quad < quads; ++quad)
        add_up(multiply(Quad(quads_[quad])), quads_[quad].weights);
      __syncwarp();
      if (!wanted) return;
      BEVOPS_NO_UNROLL
      for (int i = team_.lane; i < run(team_.shift) && first + i < list_.count; i += team_.size)
        list_.store_grads(first + i, part(quad_of(i).rows, i), part(quad_of(i).weights, i), to);
    });
  }

 private:
  using Quad = Taps<Real, kQuad>;
  static constexpr int kTaps = List::kTaps;
  static constexpr int kPointsPerQuad = kQuad / kTaps;

  static BEVOPS_HOST_DEVICE int run(int shift) { return std::max(1 << shift, 2 * kPointsPerQuad); }
  // An odd pitch puts neighbouring teams in different banks.
  static BEVOPS_HOST_DEVICE int pitch(int shift) { return (run(shift) / kPointsPerQuad) | 1; }

  BEVOPS_LANEWISE Quad& quad_of(unsigned point) const { return quads_[point / kPointsPerQuad]; }

  template <class T>
  static BEVOPS_LANEWISE Pack<T, kTaps>& part(Pack<T, kQuad>& whole, unsigned point) {
    return reinterpret_cast<Pack<T, kTaps>*>(&whole)[point % kPointsPerQuad];
  }

  // Calls visit(first point, quads) for each run. The last is padded with empty taps.
  template <class Visit>
  BEVOPS_LANEWISE void for_each_run(Visit visit) const {
    const int length = run(team_.shift);
    BEVOPS_NO_UNROLL
    for (int64_t first = 0; first < list_.count; first += length) {
      BEVOPS_NO_UNROLL
      for (int i = team_.lane; i < length; i += team_.size) {
        Taps<Real, kTaps> taps = {};
        BEVOPS_UNROLL
        for (auto& row : taps.rows.at) row = kOutside;
        if (first + i < list_.count) taps = list_.at(first + i);
        part(quad_of(i).rows, i) = taps.rows;
        part(quad_of(i).weights, i) = taps.weights;
      }
      __syncwarp();
      const auto points = static_cast<unsigned>(std::min<int64_t>(length, list_.count - first));
      visit(first, static_cast<int>((points + kPointsPerQuad - 1) / kPointsPerQuad));
      __syncwarp();
    }
  }

  // Over the team. Each exchange halves the sums that a lane carries, until it has one.
  BEVOPS_LANEWISE void add_up(const Pack<Real, kQuad>& parts, Pack<Real, kQuad>& sums) const {
    if (team_.size < kQuad) {
      const Pack<Real, kQuad> all = team_.sum(parts);
      __syncwarp();
      if (team_.lane == 0) sums = all;
      return;
    }
    const auto trade = [&](Real low, Real high, int step) {
      const bool keeps_high = (team_.lane & step) != 0;
      return (keeps_high ? high : low) +
             __shfl_xor_sync(kWholeWarp, keeps_high ? low : high, step, kWarpSize);
    };
    const Real first = trade(parts.at[0], parts.at[1], 1);
    const Real second = trade(parts.at[2], parts.at[3], 1);
    const Real sum = team_.sum(Pack<Real, 1>{trade(first, second, 2)}, kQuad).at[0];
    __syncwarp();
    if (team_.lane < kQuad) sums.at[team_.lane] = sum;
  }

  const Team& team_;
  const List& list_;
  Quad* quads_;
};

template <class Real, class List>
using TeamTaps = std::conditional_t<SinglePoint<List>, OwnTaps<Real, List>, SharedTaps<Real, List>>;

}  // namespace bevops::gpu

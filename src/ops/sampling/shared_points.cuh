// A sample that is a list of points, each with a few taps. Each lane of a team works out one point,
// and shuffles pass the taps round. The list has
//
//   count                                  of its points
//   at(point)                              returns PointTaps, or a type derived from that
//   store_grads(point, taps, products, to) with each tap's row times the output's gradient
#pragma once

#include "ops/sampling/cuda.cuh"

namespace bevops::gpu {

template <class RealType, int kCount>
struct PointTaps {
  using Real = RealType;
  static constexpr int kTaps = kCount;

  RowIndex<Real> row[kTaps];
  Real weight[kTaps];
};

template <class List>
struct SharedPoints {
  using Point = decltype(std::declval<List>().at(0));
  using Real = typename Point::Real;
  static constexpr int kTaps = Point::kTaps;
  // Rows that one thread has in flight.
  static constexpr int kTapsAtOnce = 4;
  static_assert(kTapsAtOnce % kTaps == 0);

  List list;

  // Calls visit(first, count, own) for each run of points. Spare lanes repeat its first point.
  template <class Visit>
  BEVOPS_LANEWISE void for_each_run(const Team& team, Visit visit) const {
    for (int64_t first = 0; first < list.count; first += team.size) {
      const int count = static_cast<int>(std::min<int64_t>(team.size, list.count - first));
      visit(first, count, list.at(first + (team.lane < count ? team.lane : 0)));
    }
  }

  template <class Visit>
  BEVOPS_LANEWISE void for_each_tap(const Team& team, Visit visit) const {
    for_each_run(team, [&](int64_t first, int count, const Point& own) {
      for (int lane = 0; lane < count; lane += kTapsAtOnce / kTaps) {
        BEVOPS_UNROLL
        for (int i = 0; i < kTapsAtOnce; ++i) {
          const int source = lane + (i / kTaps);
          if (source >= count) continue;
          visit(((first + lane) * kTaps) + i, team.from_lane(own.row[i % kTaps], source),
                team.from_lane(own.weight[i % kTaps], source));
        }
      }
    });
  }

  template <class Multiply>
  BEVOPS_LANEWISE void write_parameter_grads(const Team& team, Multiply multiply,
                                             const ParameterRows& to) const {
    for_each_run(team, [&](int64_t first, int count, const Point& own) {
      Real own_products[kTaps] = {};
      for (int lane = 0; lane < count; lane += kTapsAtOnce / kTaps) {
        int64_t rows[kTapsAtOnce];
        Real products[kTapsAtOnce];
        BEVOPS_UNROLL
        for (int i = 0; i < kTapsAtOnce; ++i) {
          const int source = lane + (i / kTaps);
          rows[i] = source < count ? team.from_lane(own.row[i % kTaps], source) : kOutside;
        }
        multiply(rows, products);
        BEVOPS_UNROLL
        for (int i = 0; i < kTapsAtOnce; ++i) {
          if (team.lane == lane + (i / kTaps)) own_products[i % kTaps] = products[i];
        }
      }
      if (team.lane < count) list.store_grads(first + team.lane, own, own_products, to);
    });
  }
};

}  // namespace bevops::gpu

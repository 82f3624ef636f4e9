// The kernels of the RoI pools. A block scans a scene's points for one box, in index order.
#pragma once

#include "core/reducing.h"
#include "cuda/image_finder.cuh"
#include "ops/boxes/common/containment.cuh"
#include "ops/boxes/roi_pool/problem.h"

namespace bevops::gpu {

#include "ops/boxes/roi_pool/cell.inc"

// Boxes are numbered through all scenes.
template <class Real>
struct PoolInputs {
  struct Point {
    Real x, y, z;
  };

  BEVOPS_LANEWISE Point point(int64_t scene, int64_t index) const {
    const ConstMatrix rows = points[scene];
    const auto [x, y] = load_pair<Real>(rows, index, 0);
    return {x, y, load<Real>(rows, index, 2)};
  }

  BEVOPS_LANEWISE bool is_in(int64_t box, const Point& at) const {
    return holds(prepared[box], at.x, at.y, at.z);
  }

  BEVOPS_LANEWISE int32_t cell_of(int64_t box, const Point& at) const {
    const SolidBox<double>& solid = prepared[box].wide;
    return static_cast<int32_t>(cell_in_box<double>(solid.box, solid.height, solid.facing,
                                                    problem.shape, at.x, at.y, at.z));
  }

  BEVOPS_LANEWISE int64_t scene_of(int64_t box) const { return boxes.divide(box).quotient; }

  roi_pool::PoolProblem problem;
  Divisor boxes, channels;
  ConstImageFinder points, features;
  const PreparedBox* prepared;
};

template <class Real>
struct ListPoints {
  struct Shared {
    int counts[kWarpsPerBlock];
  };

  PoolInputs<Real> inputs;
  int64_t* indices;

  __device__ void operator()(int64_t box) const {
    const int64_t count = inputs.problem.most_points;
    int64_t* const own = indices + (box * count);
    int64_t found = 0;
    for (int64_t first = 0; first < inputs.problem.points && found < count; first += kBlockSize) {
      const int64_t point = first + thread_in_block();
      const bool inside = point < inputs.problem.points &&
                          inputs.is_in(box, inputs.point(inputs.scene_of(box), point));
      const Rank rank = rank_in_block(inside, shared_memory<Shared>()->counts);
      if (inside && found + rank.place < count) own[found + rank.place] = point;
      found += rank.count;
      __syncthreads();
    }
    for (int64_t i = found + thread_in_block(); i < count; i += kBlockSize)
      own[i] = found > 0 ? own[i % found] : -1;
  }
};

template <class Real>
struct GatherPoints {
  PoolInputs<Real> inputs;
  const int64_t* indices;
  Divisor width, rows_per_scene;
  int64_t size;
  Real* pooled;

  __device__ void operator()(int64_t block) const {
    const int64_t at = thread_in_grid(block);
    if (at >= size) return;
    const auto [row, column] = width.divide(at);
    const int64_t scene = rows_per_scene.divide(row).quotient;
    const int64_t point = indices[row];
    const ConstMatrix source = column < 3 ? inputs.points[scene] : inputs.features[scene];
    pooled[at] = point < 0 ? 0 : load<Real>(source, point, column < 3 ? column : column - 3);
  }
};

// What is known of each cell of each box. Only `sizes` is set for an empty one.
struct CellTotals {
  int32_t* sizes;
  int32_t* last_points;  // that they keep
  int32_t* winners;      // for each channel of a maximum
  double* sums;          // for each channel otherwise; the backward pass needs none
};

template <class Real>
struct FillCells {
  struct Shared {
    int counts[kWarpsPerBlock];
    int32_t points[kBlockSize], cells[kBlockSize], ranks[kBlockSize];
  };

  PoolInputs<Real> inputs;
  CellTotals totals;
  int team_shift;  // threads across channels

  // Gives each of the `count` listed points its rank within its cell.
  BEVOPS_LANEWISE void rank_points(Shared& shared, int count, int64_t first_cell) const {
    const int i = thread_in_block();
    const int64_t cell = i < count ? first_cell + shared.cells[i] : 0;
    int32_t rank = 0;
    bool is_last = true;
    if (i < count) {
      rank = totals.sizes[cell];
      for (int j = 0; j < count; ++j) {
        if (shared.cells[j] != shared.cells[i]) continue;
        rank += j < i ? 1 : 0;
        is_last = j <= i;
      }
      shared.ranks[i] = rank;
    }
    __syncthreads();
    const int64_t most = inputs.problem.most_points;
    if (i >= count || rank >= most || (!is_last && rank + 1 < most)) return;
    totals.sizes[cell] = rank + 1;
    totals.last_points[cell] = shared.points[i];
  }

  // A team takes the points of its own cells.
  BEVOPS_LANEWISE void fold_points(const Shared& shared, int count, int64_t box) const {
    const Team team(0, team_shift);
    const ConstMatrix features = inputs.features[inputs.scene_of(box)];
    const int64_t width = inputs.problem.channels;
    for (int i = 0; i < count; ++i) {
      if ((shared.cells[i] & ((kBlockSize >> team_shift) - 1)) != team.item ||
          shared.ranks[i] >= inputs.problem.most_points) {
        continue;
      }
      const bool is_first = shared.ranks[i] == 0;
      for (int64_t channel = team.lane; channel < width; channel += team.size) {
        const int64_t at = (((box * inputs.problem.cells) + shared.cells[i]) * width) + channel;
        const Real value = load<Real>(features, shared.points[i], channel);
        if (totals.winners == nullptr) {
          totals.sums[at] = is_first ? value : totals.sums[at] + value;
        } else if (is_first ||
                   beats(value, load<Real>(features, totals.winners[at], channel), false)) {
          totals.winners[at] = shared.points[i];
        }
      }
    }
  }

  __device__ void operator()(int64_t box) const {
    Shared& shared = *shared_memory<Shared>();
    for (int64_t first = 0; first < inputs.problem.points; first += kBlockSize) {
      const int64_t point = first + thread_in_block();
      const auto at =
          inputs.point(inputs.scene_of(box), std::min(point, inputs.problem.points - 1));
      const bool inside = point < inputs.problem.points && inputs.is_in(box, at);
      const Rank rank = rank_in_block(inside, shared.counts);
      if (inside) {
        shared.points[rank.place] = static_cast<int32_t>(point);
        shared.cells[rank.place] = inputs.cell_of(box, at);
      }
      __syncthreads();
      if (rank.count == 0) continue;
      rank_points(shared, rank.count, box * inputs.problem.cells);
      if (totals.winners != nullptr || totals.sums != nullptr) fold_points(shared, rank.count, box);
    }
  }
};

template <class Real>
struct StoreCells {
  PoolInputs<Real> inputs;
  CellTotals totals;
  Divisor cells_per_scene;
  int64_t size;
  Matrix pooled;

  __device__ void operator()(int64_t block) const {
    const int64_t at = thread_in_grid(block);
    if (at >= size) return;
    const auto [cell, channel] = inputs.channels.divide(at);
    const int32_t count = totals.sizes[cell];
    Real value = 0;
    if (count > 0 && totals.winners != nullptr) {
      value = load<Real>(inputs.features[cells_per_scene.divide(cell).quotient], totals.winners[at],
                         channel);
    } else if (count > 0) {
      value = static_cast<Real>(
          mean_of(totals.sums[at], inputs.problem.reduce == Reduction::kMean ? count : 1));
    }
    store(pooled, cell, channel, value);
  }
};

// A warp owns 32 channels of one point, and tests 32 boxes at once.
template <class Real>
struct SpreadCells {
  PoolInputs<Real> inputs;
  CellTotals totals;
  Divisor passes, points;
  ConstImageFinder grad;
  Matrix grad_features;

  BEVOPS_LANEWISE double share(int64_t box, int32_t own_cell, int64_t point,
                               int64_t channel) const {
    const int64_t cell = (box * inputs.problem.cells) + own_cell;
    const int32_t count = totals.sizes[cell];
    if (count == 0 || point > totals.last_points[cell]) return 0;
    if (totals.winners != nullptr &&
        totals.winners[(cell * inputs.problem.channels) + channel] != point)
      return 0;
    return mean_of(load<double>(grad[box], own_cell, channel),
                   inputs.problem.reduce == Reduction::kMean ? count : 1);
  }

  __device__ void operator()(int64_t block) const {
    const Team warp(block, kWarpShift);
    const Divisor::Result by_pass = passes.divide(warp.item);
    const Divisor::Result place = points.divide(by_pass.quotient);
    if (place.quotient >= inputs.problem.scenes) return;
    const int64_t channel = (by_pass.remainder * kWarpSize) + warp.lane;
    const bool is_own = channel < inputs.problem.channels;
    const auto at = inputs.point(place.quotient, place.remainder);
    const int64_t end = (place.quotient + 1) * inputs.problem.boxes;
    double sum = 0;
    for (int64_t first = end - inputs.problem.boxes; first < end; first += kWarpSize) {
      const bool inside = first + warp.lane < end && inputs.is_in(first + warp.lane, at);
      const int32_t own_cell = inside ? inputs.cell_of(first + warp.lane, at) : 0;
      for_each_voter(inside, [&](int lane) {
        const int32_t cell = __shfl_sync(kWholeWarp, own_cell, lane);
        if (is_own) sum += share(first + lane, cell, place.remainder, channel);
      });
    }
    if (is_own) store(grad_features, by_pass.quotient, channel, sum);
  }
};

}  // namespace bevops::gpu

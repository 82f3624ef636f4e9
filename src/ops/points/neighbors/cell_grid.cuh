// Candidate lists for large scenes on CUDA. Cells are two radii wide, so a point's ball touches at
// most two along each axis, and the point is listed under each. A query then reads one list alone,
// which a stable sort has left in index order. Cells are hashed, so memory ignores the extent.
#pragma once

#include <bit>

#include "cuda/sort.h"
#include "ops/points/common/cloud.cuh"

namespace bevops::gpu {

// Further axes are left to the distance test.
inline constexpr int kGridAxes = 3;

struct CellHash {
  CellHash() = default;
  // Beyond these limits a squared distance is infinite, or 0.
  CellHash(double radius, int bucket_shift)
      : reach(std::clamp(radius, 1e-170, 1e155)), bucket_shift(bucket_shift) {}

  // It never decreases, so a point within reach of a query is listed under the query's cell. The
  // limit and the slack keep rounding from stretching a ball over three cells.
  __device__ int64_t cell(double coordinate) const {
    return static_cast<int64_t>(Floor(Min(Max(coordinate / (2.01 * reach), -0x1p40), 0x1p40)));
  }

  static __device__ uint64_t mix(uint64_t hash, int64_t value) {
    return ((hash ^ (hash >> 29)) + static_cast<uint64_t>(value)) * 0x9E3779B97F4A7C15;
  }

  __device__ uint32_t bucket(uint64_t hash) const {
    return static_cast<uint32_t>(mix(hash, 0) >> (64 - bucket_shift));
  }
  BEVOPS_HOST_DEVICE uint32_t no_bucket() const { return uint32_t{1} << bucket_shift; }

  double reach = 0;
  int bucket_shift = 0;
};

inline BEVOPS_HOST_DEVICE int entries_per_point(int64_t dimensions) {
  return 1 << (dimensions < kGridAxes ? dimensions : kGridAxes);
}

template <class Real>
struct ListUnderCells {
  Columns<Real> x;
  SceneIndex scenes;
  CellHash hash;
  uint32_t* buckets;
  uint32_t* points;

  __device__ void operator()(int64_t block) const {
    const int64_t point = thread_in_grid(block);
    if (point >= x.size) return;
    int64_t cells[kGridAxes][2] = {};
    BEVOPS_UNROLL
    for (int axis = 0; axis < kGridAxes; ++axis) {
      if (axis >= x.dimensions) continue;
      cells[axis][0] = hash.cell(x.at(point, axis) - hash.reach);
      cells[axis][1] = hash.cell(x.at(point, axis) + hash.reach);
    }

    const uint64_t scene = CellHash::mix(0, scenes.scene_of(point));
    const int entries = entries_per_point(x.dimensions);
    uint32_t found[1 << kGridAxes];
    BEVOPS_UNROLL
    for (int corner = 0; corner < 1 << kGridAxes; ++corner) {
      uint64_t mixed = scene;
      BEVOPS_UNROLL
      for (int axis = 0; axis < kGridAxes; ++axis)
        mixed = CellHash::mix(mixed, cells[axis][(corner >> axis) & 1]);
      found[corner] = hash.bucket(mixed);
      // Corners may share a cell, and cells a bucket; a list must not hold a point twice.
      bool repeated = false;
      BEVOPS_UNROLL
      for (int earlier = 0; earlier < corner; ++earlier)
        repeated |= found[earlier] == found[corner];
      if (corner >= entries) continue;
      buckets[(point * entries) + corner] = repeated ? hash.no_bucket() : found[corner];
      points[(point * entries) + corner] = static_cast<uint32_t>(point);
    }
  }
};

struct MarkLists {
  const uint32_t* buckets;
  int64_t count;
  uint32_t no_bucket;
  Range* lists;

  __device__ void operator()(int64_t block) const {
    const int64_t i = thread_in_grid(block);
    if (i >= count || buckets[i] == no_bucket) return;
    if (i == 0 || buckets[i - 1] != buckets[i]) lists[buckets[i]].begin = i;
    if (i + 1 == count || buckets[i + 1] != buckets[i]) lists[buckets[i]].end = i + 1;
  }
};

struct CellGrid {
  CellHash hash;
  const Range* lists = nullptr;  // into `points`, for each bucket; null if there is no grid
  const uint32_t* points = nullptr;

  // It may also hold points of other cells and scenes.
  template <class Real>
  __device__ Range list_for(const Columns<Real>& y, int64_t query, int64_t scene) const {
    uint64_t mixed = CellHash::mix(0, scene);
    BEVOPS_UNROLL
    for (int axis = 0; axis < kGridAxes; ++axis) {
      mixed = CellHash::mix(mixed, axis < y.dimensions ? hash.cell(y.at(query, axis)) : 0);
    }
    return lists[hash.bucket(mixed)];
  }
};

struct CellGridPlan {
  CellGridPlan(Plan& plan, int64_t points, int64_t dimensions)
      : entries(points * entries_per_point(dimensions)),
        bucket_shift(std::bit_width(static_cast<uint64_t>(points))),
        sort(plan, entries, 4),
        lists(reserve<Range>(plan, int64_t{1} << bucket_shift)) {}

  int64_t entries = 0;
  int bucket_shift = 0;
  SortPlan sort;
  Region<Range> lists;
};

template <class Real>
CellGrid build_cell_grid(const CellGridPlan& plan, const Job& job, const Columns<Real>& x,
                         const SceneIndex& scenes, const CellHash& hash) {
  const SortArrays<uint32_t> arrays = plan.sort.arrays<uint32_t>(job);
  launch(job, ListUnderCells<Real>{x, scenes, hash, arrays.keys[0], arrays.values[0]},
         blocks_for(x.size));
  const SortedPairs<uint32_t> sorted = sort_pairs(job, arrays, plan.entries, hash.no_bucket());
  auto* const lists = job.at<Range>(plan.lists);
  clear(job, lists, plan.lists.bytes);
  launch(job, MarkLists{sorted.keys, plan.entries, hash.no_bucket(), lists},
         blocks_for(plan.entries));
  return {hash, lists, sorted.values};
}

}  // namespace bevops::gpu

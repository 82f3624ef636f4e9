// voxelize and voxel_coords on CUDA. A stable sort by cell puts each voxel's points side by side in
// index order. Marking each voxel's first point, and summing the marks in the points' own order,
// then numbers the voxels as the CPU first sees them.
#include "core/views/dispatch.h"
#include "cuda/copy.h"
#include "cuda/divisor.cuh"
#include "cuda/elements.cuh"
#include "cuda/launch.cuh"
#include "cuda/scene_check.h"
#include "cuda/sort.h"
#include "ops/voxels/voxelize/problem.h"

namespace bevops::gpu {
namespace {

using namespace voxels;

#include "ops/voxels/voxelize/cell.inc"

template <class Real>
struct Cells {
  ConstMatrix points;
  Grid<Real> grid;

  // Whether the point is in the grid.
  __device__ bool find(int64_t point, Real (&at)[kAxes]) const {
    BEVOPS_UNROLL
    for (int axis = 0; axis < kAxes; ++axis) at[axis] = load<Real>(points, point, axis);
    return move_to_cell(at, grid);
  }
};

template <class Real>
struct WriteCoords {
  Cells<Real> cells;
  SceneIndex scenes;
  int64_t width;
  int32_t* coords;

  __device__ void operator()(int64_t block) const {
    const int64_t point = thread_in_grid(block);
    if (point >= scenes.points()) return;
    Real at[kAxes];
    const bool inside = cells.find(point, at);
    int32_t* const row = coords + (point * width);
    if (width > kAxes) row[0] = inside ? static_cast<int32_t>(scenes.scene_of(point)) : -1;
    BEVOPS_UNROLL
    for (int axis = 0; axis < kAxes; ++axis)
      row[width - 1 - axis] = inside ? static_cast<int32_t>(at[axis]) : -1;
  }
};

BEVOPS_HOST_DEVICE uint64_t outside_key(const KeyLayout& layout) {
  return uint64_t{1} << layout.bits();
}

template <class Real>
struct WriteKeys {
  Cells<Real> cells;
  KeyLayout layout;
  int64_t count;
  uint64_t* keys;
  uint32_t* points;

  __device__ void operator()(int64_t block) const {
    const int64_t point = thread_in_grid(block);
    if (point >= count) return;
    Real at[kAxes];
    uint64_t key = outside_key(layout);
    if (cells.find(point, at)) {
      key = 0;
      BEVOPS_UNROLL
      for (int axis = 0; axis < kAxes; ++axis)
        key |= static_cast<uint64_t>(at[axis]) << layout.first_bit[axis];
    }
    keys[point] = key;
    points[point] = static_cast<uint32_t>(point);
  }
};

// Scenes follow each other in index order, so they do within a cell too.
struct SortedCells {
  SortedPairs<uint64_t> sorted;
  SceneIndex scenes;
  KeyLayout layout;

  __device__ Range scene_at(int64_t i) const {
    return scenes.points_in(scenes.scene_of(sorted.values[i]));
  }
};

// Each of these writes a mark for point i at i + 1, so that sums count the marks before a point.
struct MarkFirstPoints {
  SortedCells cells;
  int64_t* marks;

  __device__ void operator()(int64_t block) const {
    const int64_t i = thread_in_grid(block);
    if (i >= cells.scenes.points()) return;
    const auto& [keys, points] = cells.sorted;
    const bool is_first =
        keys[i] != outside_key(cells.layout) &&
        (i == 0 || keys[i - 1] != keys[i] || points[i - 1] < cells.scene_at(i).begin);
    marks[points[i] + 1] = is_first ? 1 : 0;
  }
};

struct MarkKeptVoxels {
  SceneIndex scenes;
  const int64_t* seen;
  int64_t max_voxels;
  int64_t* marks;

  __device__ void operator()(int64_t block) const {
    const int64_t point = thread_in_grid(block);
    if (point >= scenes.points()) return;
    const int64_t rank = seen[point] - seen[scenes.points_in(scenes.scene_of(point)).begin];
    marks[point + 1] = seen[point + 1] > seen[point] && rank < max_voxels ? 1 : 0;
  }
};

struct DescribeVoxels {
  SortedCells cells;
  const int64_t* kept;
  int64_t max_points;
  int64_t width;
  int32_t* coords;
  int64_t* counts;
  int64_t* starts;  // in the sorted points

  __device__ void operator()(int64_t block) const {
    const int64_t i = thread_in_grid(block);
    const int64_t size = cells.scenes.points();
    if (i >= size) return;
    const uint64_t key = cells.sorted.keys[i];
    const int64_t point = cells.sorted.values[i];
    const int64_t voxel = kept[point];
    if (kept[point + 1] == voxel) return;
    const int64_t scene_end = cells.scene_at(i).end;
    const int64_t end = end_of_run({i, i + std::min(max_points, size - i)}, [&](int64_t other) {
      return cells.sorted.keys[other] == key && cells.sorted.values[other] < scene_end;
    });
    starts[voxel] = i;
    counts[voxel] = end - i;
    if (width > kAxes) coords[voxel * width] = static_cast<int32_t>(cells.scenes.scene_of(point));
    cells.layout.unpack(key, coords + ((voxel + 1) * width) - kAxes);
  }
};

struct PadRows {
  const int64_t* total;
  int64_t rows;
  int64_t width;
  int32_t* coords;
  int64_t* counts;
  int64_t* count;

  __device__ void operator()(int64_t block) const {
    const int64_t row = thread_in_grid(block);
    if (row == 0) *count = *total;
    if (row < *total || row >= rows) return;
    counts[row] = 0;
    for (int64_t column = 0; column < width; ++column) coords[(row * width) + column] = -1;
  }
};

// A thread writes one element, padding included, so that writes coalesce.
template <class Bits>
struct FillVoxels {
  ConstMatrix points;
  const uint32_t* order;
  const int64_t* starts;
  const int64_t* counts;
  Divisor max_points, columns;
  int64_t elements;
  Bits* voxels;

  __device__ void operator()(int64_t block) const {
    const int64_t i = thread_in_grid(block);
    if (i >= elements) return;
    const auto [slot, column] = columns.divide(i);
    const auto [voxel, rank] = max_points.divide(slot);
    Bits value = 0;
    if (rank < counts[voxel])
      value = data_as<Bits>(points)[offset_of(points, order[starts[voxel] + rank], column)];
    voxels[i] = value;
  }
};

struct VoxelPlan : Plan {
  SceneCheck scene_check;
  SortPlan sort;
  Region<int64_t> marks;
};

void plan(VoxelPlan& plan, const Call& call, const Platform& platform) {
  const int64_t points = call.input(kPoints).shape[0];
  plan.variant = is_coords_only(call) ? "points" : "sorted_cells";
  plan.tile = {{"points", kBlockSize}};
  plan.split = split_blocks(blocks_for(points), platform);
  if (is_coords_only(call)) return;
  plan.scene_check = SceneCheck(plan);
  plan.sort = {plan, points, 8};
  plan.marks = reserve<int64_t>(plan, points + 1, 2);
}

void gather_voxels(const VoxelPlan& plan, Job& job, const ConstMatrix& points,
                   const SortedCells& cells) {
  const auto& options = job.call.options<Options>();
  const int64_t size = cells.scenes.points();
  auto* const seen = job.at<int64_t>(plan.marks, 0);
  auto* const kept = job.at<int64_t>(plan.marks, 1);
  const auto count_marks = [&](const auto& mark) {
    clear(job, mark.marks, sizeof(int64_t));
    launch(job, mark, plan.split.tasks);
    running_sum(job, plan.sort.scratch, mark.marks, size + 1);
  };
  count_marks(MarkFirstPoints{cells, seen});
  count_marks(MarkKeptVoxels{cells.scenes, seen, options.max_voxels, kept});
  if (!is_padded(job.call)) allocate_results(job, read_on_host(job, kept + size));

  const int64_t columns = job.input(kPoints).shape[1];
  const int64_t width = job.call.outputs()[1].shape[1];
  const Array& voxels = job.outputs[0];
  auto* const coords = job.outputs[1].as<int32_t>();
  auto* const counts = job.outputs[2].as<int64_t>();
  if (is_padded(job.call)) {
    const int64_t rows = voxels.spec.shape[0];
    launch(job, PadRows{kept + size, rows, width, coords, counts, job.outputs[3].as<int64_t>()},
           blocks_for(std::max<int64_t>(rows, 1)));
  }
  int64_t* const starts = seen;
  launch(job, DescribeVoxels{cells, kept, options.max_points, width, coords, counts, starts},
         plan.split.tasks);
  const auto fill = [&]<class Bits>(Bits* data) {
    const int64_t elements = voxels.spec.elements();
    launch(job,
           FillVoxels<Bits>{points, cells.sorted.values, starts, counts, options.max_points,
                            columns, elements, data},
           blocks_for(elements));
  };
  if (size_of(points.dtype) == 2) return fill(voxels.as<uint16_t>());
  if (size_of(points.dtype) == 4) return fill(voxels.as<uint32_t>());
  fill(voxels.as<uint64_t>());
}

void run(const VoxelPlan& plan, Job& job) {
  const ArrayView& input = job.input(kPoints);
  const ConstMatrix points = rows_of(input);
  const VoxelGrid& grid = job.call.options<Options>().grid;
  const SceneIndex scenes = cloud_of(job.call).scenes(job.inputs);
  plan.scene_check.run(job, {cloud_of(job.call), kLastScene});
  with_real_type(real_type_for(input.dtype), [&]<class Real>() {
    const Cells<Real> cells{points, Grid<Real>(grid)};
    if (is_coords_only(job.call)) {
      const Array& coords = job.outputs[0];
      return launch(job,
                    WriteCoords<Real>{cells, scenes, coords.spec.shape[1], coords.as<int32_t>()},
                    plan.split.tasks);
    }
    const KeyLayout layout(grid);
    const SortArrays<uint64_t> arrays = plan.sort.arrays<uint64_t>(job);
    launch(job, WriteKeys<Real>{cells, layout, scenes.points(), arrays.keys[0], arrays.values[0]},
           plan.split.tasks);
    gather_voxels(plan, job, points,
                  {sort_pairs(job, arrays, scenes.points(), outside_key(layout)), scenes, layout});
  });
}

}  // namespace
}  // namespace bevops::gpu

bevops::Backend bevops::voxels::cuda() {
  return make_backend<gpu::VoxelPlan, gpu::plan, gpu::run>();
}

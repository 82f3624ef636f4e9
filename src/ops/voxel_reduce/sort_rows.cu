#include "ops/voxel_reduce/sort_rows.h"

#include "cuda/launch.cuh"
#include "cuda/primitives.h"
#include "ops/voxel_reduce/reduce.h"

namespace bevops::gpu {
namespace {

using namespace reduction;

struct Coordinates {
  explicit Coordinates(const ArrayView& coords) : size(coords.shape[0]), width(coords.shape[1]) {
    for (int column = 0; column < width; ++column) columns[column] = IndexVector(coords, column);
  }

  __device__ bool is_kept(int64_t row) const {
    int64_t bits = 0;
    for (int column = 0; column < width; ++column) bits |= columns[column][row];
    return bits >= 0;
  }

  IndexVector columns[kMaxColumns];
  int64_t size;
  int64_t width;
};

struct BoundColumns {
  Coordinates coords;
  unsigned long long* bounds;

  __device__ void operator()(int64_t block) const {
    const int64_t row = thread_in_grid(block);
    if (row >= coords.size || !coords.is_kept(row)) return;
    for (int column = 0; column < coords.width; ++column) {
      // Only the highest bit matters, so few threads need the atomic.
      const auto value = static_cast<unsigned long long>(coords.columns[column][row]);
      if ((value & ~bounds[column]) > bounds[column]) atomicMax(bounds + column, value);
    }
  }
};

// One word of each row's key, in the order of the sorts so far. A bit above the key marks the rows
// that are kept, so that the others go first.
struct WriteKeys {
  Coordinates coords;
  RowKey key;
  int word;
  const uint32_t* order;  // or null
  uint64_t* keys;
  uint32_t* rows;

  __device__ void operator()(int64_t block) const {
    const int64_t i = thread_in_grid(block);
    if (i >= coords.size) return;
    const int64_t row = order != nullptr ? order[i] : i;
    uint64_t bits = RowKey::share(1, key.bits, word);
    for (int column = 0; column < coords.width; ++column)
      bits |= RowKey::share(coords.columns[column][row], key.first_bit[column], word);
    keys[i] = coords.is_kept(row) ? bits : 0;
    rows[i] = static_cast<uint32_t>(row);
  }
};

struct MarkFirstRows {
  Coordinates coords;
  const uint32_t* order;
  int64_t* marks;

  __device__ void operator()(int64_t block) const {
    const int64_t i = thread_in_grid(block);
    if (i >= coords.size) return;
    bool differs = i == 0;
    for (int column = 0; column < coords.width && !differs; ++column)
      differs = coords.columns[column][order[i]] != coords.columns[column][order[i - 1]];
    marks[i] = differs && coords.is_kept(order[i]) ? 1 : 0;
  }
};

struct WriteVoxels {
  Coordinates coords;
  const uint32_t* order;
  const int64_t* voxels_so_far;
  int64_t* inverse;
  uint32_t* starts;
  void* voxel_coords;

  __device__ void operator()(int64_t block) const {
    const int64_t i = thread_in_grid(block);
    if (i >= coords.size) return;
    const int64_t voxel = voxels_so_far[i] - 1;
    inverse[order[i]] = voxel;
    if (i + 1 == coords.size) starts[voxel + 1] = static_cast<uint32_t>(coords.size);
    if (voxel < 0 || (i > 0 && voxels_so_far[i - 1] == voxels_so_far[i])) return;
    starts[voxel] = static_cast<uint32_t>(i);
    for (int column = 0; column < coords.width; ++column) {
      const int64_t value = coords.columns[column][order[i]];
      const int64_t at = (voxel * coords.width) + column;
      if (coords.columns[column].wide) {
        static_cast<int64_t*>(voxel_coords)[at] = value;
      } else {
        static_cast<int32_t*>(voxel_coords)[at] = static_cast<int32_t>(value);
      }
    }
  }
};

// Learning the key's length costs a synchronisation, and saves most passes of the sort.
const uint32_t* sort_rows(const RowSortPlan& plan, const Job& job, const Coordinates& coords) {
  auto* const on_device = job.at<unsigned long long>(plan.bounds);
  clear(job, on_device, plan.bounds.copy_bytes);
  launch(job, BoundColumns{coords, on_device}, blocks_for(coords.size));

  const RowKey key(read_on_host(job, job.at<std::array<uint64_t, kMaxColumns>>(plan.bounds)),
                   coords.width);
  const SortArrays<uint64_t> arrays = sort_arrays<uint64_t>(job, plan.keys, plan.order);
  const uint32_t* order = nullptr;
  for (int word = 0; word <= key.bits; word += 64) {
    launch(job, WriteKeys{coords, key, word, order, arrays.keys[0], arrays.values[0]},
           blocks_for(coords.size));
    order =
        sort_pairs(job, arrays, coords.size, uint64_t{1} << std::min(key.bits - word, 63)).values;
  }
  return order;
}

}  // namespace

RowSortPlan::RowSortPlan(Plan& plan, int64_t rows)
    : keys(reserve(plan, rows * 8, 2)),
      order(reserve(plan, rows * 4, 2)),
      starts(reserve(plan, (rows + 1) * 4)),
      bounds(reserve(plan, int64_t{kMaxColumns} * 8)),
      marks(reserve(plan, rows * 8)) {}

SortedVoxels find_voxels(const RowSortPlan& plan, Job& job) {
  const Coordinates coords(job.input(kCoords));
  auto* const marks = job.at<int64_t>(plan.marks);
  auto* const starts = job.at<uint32_t>(plan.starts);
  SortedVoxels voxels{{starts}};
  if (coords.size > 0) {
    voxels.points.order = sort_rows(plan, job, coords);
    launch(job, MarkFirstRows{coords, voxels.points.order, marks}, blocks_for(coords.size));
    running_sum(job, marks, coords.size);
    voxels.count = read_on_host(job, marks + coords.size - 1);
  }
  launch(job,
         WriteVoxels{coords, voxels.points.order, marks, job.outputs[2].as<int64_t>(), starts,
                     job.allocate_output(1, {voxels.count, coords.width}).data},
         blocks_for(coords.size));
  return voxels;
}

}  // namespace bevops::gpu

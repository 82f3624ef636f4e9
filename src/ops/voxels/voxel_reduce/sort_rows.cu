#include "cuda/copy.h"
#include "ops/voxels/voxel_reduce/sort_rows.cuh"

#include "cuda/warp.cuh"
#include "ops/voxels/voxel_reduce/problem.h"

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

// Only each column's highest bit matters, so a block joins its rows' bits and sends one atomic.
struct BoundColumns {
  static constexpr int kRowsPerThread = 4;
  static constexpr int kSharedBytes = kWarpsPerBlock * kMaxColumns * 4;

  Coordinates coords;
  unsigned long long* bounds;

  __device__ void operator()(int64_t block) const {
    uint64_t bits[kMaxColumns] = {};
    BEVOPS_UNROLL
    for (int i = 0; i < kRowsPerThread; ++i) {
      const int64_t row = thread_in_grid((block * kRowsPerThread) + i);
      if (row >= coords.size || !coords.is_kept(row)) continue;
      BEVOPS_UNROLL
      for (int column = 0; column < kMaxColumns; ++column) {
        if (column < coords.width) bits[column] |= coords.columns[column][row];
      }
    }
    auto* const widths = shared_memory<uint32_t>();
    BEVOPS_UNROLL
    for (int column = 0; column < kMaxColumns; ++column) {
      const uint32_t width = max_in_warp(64 - __clzll(static_cast<long long>(bits[column])));
      if (thread_in_block() % kWarpSize == 0)
        widths[(column * kWarpsPerBlock) + (thread_in_block() / kWarpSize)] = width;
    }
    __syncthreads();
    const int column = thread_in_block();
    if (column >= coords.width) return;
    uint32_t width = 0;
    for (int warp = 0; warp < kWarpsPerBlock; ++warp)
      width = std::max(width, widths[(column * kWarpsPerBlock) + warp]);
    atomicMax(bounds + column, (1ULL << width) - 1);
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

// The marks start from -1, so that their running sum is each row's voxel.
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
    marks[i] = (differs && coords.is_kept(order[i]) ? 1 : 0) - (i == 0 ? 1 : 0);
  }
};

struct WriteVoxels {
  Coordinates coords;
  const uint32_t* order;
  const int64_t* voxel_at;
  int64_t* inverse;
  uint32_t* starts;
  void* voxel_coords;

  __device__ void operator()(int64_t block) const {
    const int64_t i = thread_in_grid(block);
    if (i >= coords.size) return;
    const int64_t voxel = voxel_at[i];
    inverse[order[i]] = voxel;
    if (i + 1 == coords.size) starts[voxel + 1] = static_cast<uint32_t>(coords.size);
    if (voxel < 0 || (i > 0 && voxel_at[i - 1] == voxel_at[i])) return;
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
  auto* const on_device = job.at(plan.bounds)->data();
  clear(job, on_device, plan.bounds.bytes);
  launch(job, BoundColumns{coords, on_device},
         blocks_for(ceil_div(coords.size, BoundColumns::kRowsPerThread)),
         BoundColumns::kSharedBytes);

  const RowKey key(
      std::bit_cast<std::array<uint64_t, kMaxColumns>>(read_on_host(job, job.at(plan.bounds))),
      coords.width);
  const SortArrays<uint64_t> arrays = plan.sort.arrays<uint64_t>(job);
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
    : sort(plan, rows, 8),
      starts(reserve<uint32_t>(plan, rows + 1)),
      bounds(reserve<std::array<unsigned long long, kMaxColumns>>(plan, 1)),
      marks(reserve<int64_t>(plan, rows)) {}

Groups find_voxels(const RowSortPlan& plan, Job& job) {
  const Coordinates coords(job.input(kCoords));
  auto* const marks = job.at<int64_t>(plan.marks);
  auto* const starts = job.at<uint32_t>(plan.starts);
  Groups voxels{.starts = starts, .keys = IndexVector(ArrayView(marks, {coords.size}))};
  if (coords.size > 0) {
    voxels.order = sort_rows(plan, job, coords);
    launch(job, MarkFirstRows{coords, voxels.order, marks}, blocks_for(coords.size));
    running_sum(job, plan.sort.scratch, marks, coords.size);
    voxels.count = read_on_host(job, marks + coords.size - 1) + 1;
  }
  launch(job,
         WriteVoxels{coords, voxels.order, marks, job.outputs[2].as<int64_t>(), starts,
                     job.allocate_output(1, {voxels.count, coords.width}).data},
         blocks_for(coords.size));
  return voxels;
}

}  // namespace bevops::gpu

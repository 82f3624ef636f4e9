// voxel_reduce and its backward on CUDA. A stable sort puts each voxel's points side by side, and a
// thread takes one channel of one voxel in index order, so results have the CPU's bits.
#include <limits>

#include "core/dispatch.h"
#include "cuda/elements.cuh"
#include "cuda/launch.cuh"
#include "cuda/primitives.h"
#include "ops/points/rows.h"
#include "ops/voxel_reduce/reduce.h"

namespace bevops::gpu {
namespace {

using namespace reduction;

#include "ops/voxel_reduce/maximum.inc"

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

// Sorted points, each with one more than its voxel's number, or 0 if it is dropped.
struct Numbered {
  const uint64_t* numbers;
  const uint32_t* points;
  int64_t size;
};

struct WriteVoxels {
  Coordinates coords;
  Numbered sorted;
  int64_t* inverse;
  void* voxel_coords;

  __device__ void operator()(int64_t block) const {
    const int64_t i = thread_in_grid(block);
    if (i >= sorted.size) return;
    const int64_t voxel = static_cast<int64_t>(sorted.numbers[i]) - 1;
    inverse[sorted.points[i]] = voxel;
    if (voxel < 0 || (i > 0 && sorted.numbers[i - 1] == sorted.numbers[i])) return;
    for (int column = 0; column < coords.width; ++column) {
      const int64_t value = coords.columns[column][sorted.points[i]];
      const int64_t at = (voxel * coords.width) + column;
      if (coords.columns[column].wide) {
        static_cast<int64_t*>(voxel_coords)[at] = value;
      } else {
        static_cast<int32_t*>(voxel_coords)[at] = static_cast<int32_t>(value);
      }
    }
  }
};

struct NumberByInverse {
  IndexVector inverse;
  int64_t voxels;
  uint64_t* numbers;
  uint32_t* points;

  __device__ void operator()(int64_t block) const {
    const int64_t point = thread_in_grid(block);
    if (point >= inverse.size) return;
    BEVOPS_DEVICE_ASSERT(inverse[point] >= -1 && inverse[point] < voxels,
                         "inverse must be from -1 to the last row of grad");
    numbers[point] = inverse[point] + 1;
    points[point] = static_cast<uint32_t>(point);
  }
};

struct FindStarts {
  Numbered sorted;
  int64_t voxels;
  int64_t* starts;

  __device__ void operator()(int64_t block) const {
    const int64_t voxel = thread_in_grid(block);
    if (voxel > voxels) return;
    starts[voxel] = end_of_run({0, sorted.size}, [&](int64_t i) {
      return static_cast<int64_t>(sorted.numbers[i]) <= voxel;
    });
  }
};

struct Segments {
  const uint32_t* points;
  const int64_t* starts;
  int64_t voxels;
};

// It writes the reduced features, or else which point holds each maximum.
template <class Real>
struct ReduceSegments {
  Segments segments;
  ConstMatrix features;
  int64_t channels;
  Reduction reduction;
  Matrix reduced;
  uint32_t* winners;

  __device__ void operator()(int64_t block) const {
    const int64_t voxel = thread_in_grid(block) / channels;
    const int64_t channel = thread_in_grid(block) % channels;
    if (voxel >= segments.voxels) return;
    const Range range{segments.starts[voxel], segments.starts[voxel + 1]};
    Real total = reduction == Reduction::kMax ? -std::numeric_limits<Real>::infinity() : 0;
    uint32_t winner = 0;
    for (int64_t i = range.begin; i < range.end; ++i) {
      const uint32_t point = segments.points[i];
      const Real value = load<Real>(features, point, channel);
      if (reduction != Reduction::kMax) {
        total += value;
      } else if (i == range.begin || displaces(value, total)) {
        total = value;
        winner = point;
      }
    }
    if (reduction == Reduction::kMean) total /= static_cast<Real>(range.end - range.begin);
    if (winners == nullptr) return store(reduced, voxel, channel, total);
    winners[thread_in_grid(block)] = winner;
  }
};

template <class Real>
struct SpreadGradient {
  IndexVector inverse;
  const int64_t* starts;
  const uint32_t* winners;
  ConstMatrix grad;
  int64_t channels;
  Reduction reduction;
  Matrix grad_features;

  __device__ Real share(int64_t point, int64_t channel) const {
    const int64_t voxel = inverse[point];
    if (voxel < 0) return 0;
    if (reduction == Reduction::kMax && winners[(voxel * channels) + channel] != point) return 0;
    const Real whole = load<Real>(grad, voxel, channel);
    if (reduction != Reduction::kMean) return whole;
    return whole / static_cast<Real>(starts[voxel + 1] - starts[voxel]);
  }

  __device__ void operator()(int64_t block) const {
    const int64_t point = thread_in_grid(block) / channels;
    const int64_t channel = thread_in_grid(block) % channels;
    if (point < inverse.size) store(grad_features, point, channel, share(point, channel));
  }
};

struct ReducePlan : Plan {
  DType real = DType::kFloat32;
  int64_t points = 0;
  int64_t channels = 0;
  Region keys, order, starts, bounds, marks, winners;
};

void plan(ReducePlan& plan, const Call& call, const Platform& platform) {
  const bool backward = is_backward(call);
  const ArraySpec& features = backward ? call.input(kSavedFeatures) : call.input(kFeatures);
  const int64_t word = size_of(DType::kInt64);
  plan.real = real_type_for(features.dtype, call.input(0).dtype);
  plan.points = features.shape[0];
  plan.channels = features.shape[1];
  plan.variant = "sorted_groups";
  plan.tile = {{"elements", kBlockSize}};
  plan.split = split_blocks(blocks_for(features.elements()), platform);
  plan.keys = reserve(plan, plan.points * word, 2);
  plan.order = reserve(plan, plan.points * size_of(DType::kInt32), 2);
  plan.starts = reserve(plan, (call.input(0).shape[0] + 1) * word);
  if (!backward) {
    plan.bounds = reserve(plan, kMaxColumns * word);
    plan.marks = reserve(plan, plan.points * word);
  } else if (reduction_of(call) == Reduction::kMax) {
    plan.winners =
        reserve(plan, checked_product(call.input(kGrad).elements(), size_of(DType::kInt32)));
  }
}

Segments find_segments(const ReducePlan& plan, const Job& job, const Numbered& sorted,
                       int64_t voxels) {
  auto* const starts = job.at<int64_t>(plan.starts);
  launch(job, FindStarts{sorted, voxels, starts}, blocks_for(voxels + 1));
  return {sorted.points, starts, voxels};
}

// Learning the key's length costs a synchronisation, and saves most passes of the sort.
const uint32_t* sort_rows(const ReducePlan& plan, const Job& job, const Coordinates& coords) {
  auto* const on_device = job.at<unsigned long long>(plan.bounds);
  clear(job, on_device, plan.bounds.copy_bytes);
  launch(job, BoundColumns{coords, on_device}, blocks_for(coords.size));
  std::array<uint64_t, kMaxColumns> bounds{};
  for (int column = 0; column < coords.width; ++column)
    bounds.at(column) = read_on_host(job, job.at<int64_t>(plan.bounds) + column);

  const RowKey key(bounds, coords.width);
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

template <class Real>
void forward(const ReducePlan& plan, Job& job) {
  const Coordinates coords(job.input(kCoords));
  auto* const marks = job.at<int64_t>(plan.marks);
  Numbered sorted{job.at<uint64_t>(plan.marks), nullptr, coords.size};
  int64_t voxels = 0;
  if (coords.size > 0) {
    sorted.points = sort_rows(plan, job, coords);
    launch(job, MarkFirstRows{coords, sorted.points, marks}, blocks_for(coords.size));
    running_sum(job, marks, coords.size);
    voxels = read_on_host(job, marks + coords.size - 1);
  }
  const Array& reduced = job.allocate_output(0, {voxels, plan.channels});
  const Array& voxel_coords = job.allocate_output(1, {voxels, coords.width});
  launch(job, WriteVoxels{coords, sorted, job.outputs[2].as<int64_t>(), voxel_coords.data},
         blocks_for(coords.size));
  const ReduceSegments<Real> reduce{find_segments(plan, job, sorted, voxels),
                                    rows_of(job.input(kFeatures)), plan.channels,
                                    reduction_of(job.call), matrix_of(reduced, plan.channels, 1)};
  launch(job, reduce, blocks_for(voxels * plan.channels));
}

template <class Real>
void backward(const ReducePlan& plan, const Job& job) {
  const IndexVector inverse(job.input(kInverse));
  const int64_t voxels = job.input(kGrad).shape[0];
  const Reduction reduction = reduction_of(job.call);
  const SortArrays<uint64_t> arrays = sort_arrays<uint64_t>(job, plan.keys, plan.order);
  auto* const winners = job.at<uint32_t>(plan.winners);
  launch(job, NumberByInverse{inverse, voxels, arrays.keys[0], arrays.values[0]},
         blocks_for(plan.points));
  Segments segments{};
  if (reduction != Reduction::kSum) {
    const auto [numbers, points] = sort_pairs<uint64_t>(job, arrays, plan.points, voxels);
    segments = find_segments(plan, job, {numbers, points, plan.points}, voxels);
  }
  if (reduction == Reduction::kMax) {
    const ReduceSegments<Real> find_winners{
        segments, rows_of(job.input(kSavedFeatures)), plan.channels, reduction, {}, winners};
    launch(job, find_winners, blocks_for(voxels * plan.channels));
  }
  launch(
      job,
      SpreadGradient<Real>{inverse, segments.starts, winners, rows_of(job.input(kGrad)),
                           plan.channels, reduction, matrix_of(job.outputs[0], plan.channels, 1)},
      plan.split.tasks);
}

void run(const ReducePlan& plan, Job& job) {
  with_real_type(plan.real, [&]<class Real>() {
    if (is_backward(job.call)) return backward<Real>(plan, job);
    forward<Real>(plan, job);
  });
}

}  // namespace
}  // namespace bevops::gpu

bevops::Backend bevops::reduction::cuda() {
  return make_backend<gpu::ReducePlan, gpu::plan, gpu::run>();
}

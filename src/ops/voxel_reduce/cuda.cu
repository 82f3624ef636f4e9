// voxel_reduce and its backward on CUDA. A stable sort puts each voxel's points side by side, and a
// thread takes one channel of one voxel in index order, so results have the CPU's bits.
#include <limits>

#include "core/dispatch.h"
#include "cuda/divisor.cuh"
#include "cuda/elements.cuh"
#include "cuda/launch.cuh"
#include "ops/voxel_reduce/reduce.h"
#include "ops/voxel_reduce/sort_rows.h"

namespace bevops::gpu {
namespace {

using namespace reduction;

#include "ops/voxel_reduce/maximum.inc"

// Loads that a thread has in flight. A crowded voxel would otherwise wait for each in turn.
constexpr int kPointsAtOnce = 8;

// It writes the reduced features, or else which point holds each maximum.
template <class Real>
struct ReduceVoxels {
  static constexpr int kResidentBlocks = 4;

  SortedVoxels voxels;
  ConstMatrix features;
  Divisor channels;
  Reduction reduction;
  Matrix reduced;
  uint32_t* winners;

  struct Total {
    Real value;
    uint32_t winner;
  };

  template <class T>
  BEVOPS_LANEWISE Total reduce(const T* column, const uint32_t* points, uint32_t count) const {
    Total total{reduction == Reduction::kMax ? -std::numeric_limits<Real>::infinity() : 0,
                count > 0 ? points[0] : 0};
    BEVOPS_NO_UNROLL
    for (uint32_t first = 0; first < count; first += kPointsAtOnce) {
      uint32_t point[kPointsAtOnce];
      Held<T> given[kPointsAtOnce];
      BEVOPS_UNROLL
      for (int i = 0; i < kPointsAtOnce; ++i) point[i] = points[std::min(first + i, count - 1)];
      BEVOPS_UNROLL
      for (int i = 0; i < kPointsAtOnce; ++i)
        given[i] = hold(*row_from(column, point[i], features.row_stride));
      BEVOPS_UNROLL
      for (int i = 0; i < kPointsAtOnce; ++i) {
        const auto value = convert<Real>(released<T>(given[i]));
        if (reduction != Reduction::kMax) {
          if (first + i < count) total.value += value;
        } else if (displaces(value, total.value)) {
          total = {value, point[i]};
        }
      }
    }
    return total;
  }

  __device__ void operator()(int64_t block) const {
    const Divisor::Result place = channels.divide(thread_in_grid(block));
    const int64_t voxel = place.quotient;
    if (voxel >= voxels.count) return;
    const uint32_t first = voxels.points.starts[voxel];
    const uint32_t count = voxels.points.starts[voxel + 1] - first;
    Total total = with_float_data(features, [&](const auto* data) {
      return reduce(data + offset_of(features, 0, place.remainder), voxels.points.order + first,
                    count);
    });
    if (reduction == Reduction::kMean) total.value /= static_cast<Real>(count);
    if (winners == nullptr) return store(reduced, voxel, place.remainder, total.value);
    winners[thread_in_grid(block)] = total.winner;
  }
};

template <class Real>
struct SpreadGradient {
  IndexVector inverse;
  SortedVoxels voxels;
  const uint32_t* winners;
  ConstMatrix grad;
  Divisor channels;
  Reduction reduction;
  Matrix grad_features;

  __device__ Real share(int64_t point, int64_t channel) const {
    const int64_t voxel = inverse[point];
    BEVOPS_DEVICE_ASSERT(voxel >= -1 && voxel < voxels.count,
                         "inverse must be from -1 to the last row of grad");
    if (voxel < 0) return 0;
    if (reduction == Reduction::kMax && winners[(voxel * channels.size()) + channel] != point)
      return 0;
    const Real whole = load<Real>(grad, voxel, channel);
    if (reduction != Reduction::kMean) return whole;
    return whole / static_cast<Real>(voxels.points.starts[voxel + 1] - voxels.points.starts[voxel]);
  }

  __device__ void operator()(int64_t block) const {
    const auto [point, channel] = channels.divide(thread_in_grid(block));
    if (point < inverse.size) store(grad_features, point, channel, share(point, channel));
  }
};

struct ReducePlan : Plan {
  DType real = DType::kFloat32;
  int64_t channels = 0;
  RowSortPlan rows;
  GroupsPlan groups;  // for the backward pass
  Region winners;
};

void plan(ReducePlan& plan, const Call& call, const Platform& platform) {
  const ArraySpec& features =
      is_backward(call) ? call.input(kSavedFeatures) : call.input(kFeatures);
  plan.real = real_type_for(features.dtype, call.input(0).dtype);
  plan.channels = features.shape[1];
  plan.variant = "sorted_groups";
  plan.tile = {{"elements", kBlockSize}};
  plan.split = split_blocks(blocks_for(features.elements()), platform);
  if (!is_backward(call)) {
    plan.rows = {plan, features.shape[0]};
    return;
  }
  if (reduction_of(call) != Reduction::kSum)
    plan.groups = {plan, features.shape[0], call.input(kGrad).shape[0]};
  if (reduction_of(call) == Reduction::kMax)
    plan.winners = reserve(plan, checked_product(call.input(kGrad).elements(), 4));
}

template <class Real>
void forward(const ReducePlan& plan, Job& job) {
  const SortedVoxels voxels = find_voxels(plan.rows, job);
  const Array& reduced = job.allocate_output(0, {voxels.count, plan.channels});
  launch(job,
         ReduceVoxels<Real>{voxels, rows_of(job.input(kFeatures)), plan.channels,
                            reduction_of(job.call), matrix_of(reduced, plan.channels, 1)},
         blocks_for(reduced.spec.elements()));
}

template <class Real>
void backward(const ReducePlan& plan, const Job& job) {
  const IndexVector inverse(job.input(kInverse));
  const ArrayView& grad = job.input(kGrad);
  const Reduction reduction = reduction_of(job.call);
  auto* const winners = job.at<uint32_t>(plan.winners);
  SortedVoxels voxels{.count = grad.shape[0]};
  if (reduction != Reduction::kSum)
    voxels.points = group_by(plan.groups, job, inverse, voxels.count);
  if (reduction == Reduction::kMax) {
    const ReduceVoxels<Real> find_winners{
        voxels, rows_of(job.input(kSavedFeatures)), plan.channels, reduction, {}, winners};
    launch(job, find_winners, blocks_for(grad.elements()));
  }
  launch(job,
         SpreadGradient<Real>{inverse, voxels, winners, rows_of(grad), plan.channels, reduction,
                              matrix_of(job.outputs[0], plan.channels, 1)},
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

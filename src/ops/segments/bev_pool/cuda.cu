// bev_pool on CUDA. Each sum groups the entries by what it writes, and takes a group as a segment.
#include "core/views/dispatch.h"
#include "cuda/channels.cuh"
#include "cuda/copy.h"
#include "cuda/segments.h"
#include "cuda/warp.cuh"
#include "ops/segments/bev_pool/problem.h"

namespace bevops::gpu {
namespace {

using pooling::Entries;
using pooling::Ranks;

BEVOPS_LANEWISE void check_entry(const Entries& entries, int64_t i) {
  BEVOPS_DEVICE_ASSERT(entries.cells.allows(entries.cells[i]), "ranks_bev must be within the grid");
  BEVOPS_DEVICE_ASSERT(entries.rows.allows(entries.rows[i]), "ranks_feat must be within features");
  BEVOPS_DEVICE_ASSERT(!entries.weighted || entries.depths.allows(entries.depths[i]),
                       "ranks_depth must be within depth");
}

// Lists each entry's row and weight in the groups' order, so that a sum reads them side by side.
// Grouping is safe for any ranks, so they are checked only here.
template <class Real>
struct ListTerms {
  Entries entries;
  Groups groups;
  Ranks read;
  bool wide_rows;
  void* rows;
  Real* weights;

  __device__ void operator()(int64_t block) const {
    const int64_t place = thread_in_grid(block);
    if (place >= read.size) return;
    const int64_t i = groups.item_at(place);
    check_entry(entries, i);
    BEVOPS_DEVICE_ASSERT(groups.order != nullptr || i == 0 || groups.keys[i - 1] <= groups.keys[i],
                         "ranks_bev must never fall since sorted is set");
    if (wide_rows) {
      static_cast<int64_t*>(rows)[place] = read[i];
    } else {
      static_cast<uint32_t*>(rows)[place] = static_cast<uint32_t>(read[i]);
    }
    if (entries.weighted) weights[place] = load<Real>(entries.depth, entries.depths[i], 0);
  }
};

// A team multiplies one entry's features by its cell's gradient.
template <class Channels>
struct MultiplyRows {
  using Real = typename Channels::Real;
  static constexpr int kResidentBlocks = 4;

  Channels channels;
  Entries entries;
  ConstMatrix features, cells;
  int team_shift;
  // A product is kept for a later sum, or else added to its depth's. That is in double, since any
  // number of entries may share a depth.
  Real* products;
  double* depth_sums;

  __device__ void operator()(int64_t block) const {
    const Team team(block, team_shift);
    const int64_t i = std::min(team.item, entries.cells.size - 1);
    check_entry(entries, i);
    const Pack<RowIndex<Real>, 1> row{static_cast<RowIndex<Real>>(entries.rows[i])};
    const Pack<RowIndex<Real>, 1> cell{static_cast<RowIndex<Real>>(entries.cells[i])};
    Pack<Real, 1> product{};
    BEVOPS_UNROLL_TWICE
    for (int64_t channel = team.lane * Channels::kSize; channel < channels.count;
         channel += team.size * Channels::kSize) {
      const auto own = channels.load_rows(features, row, channel).at[0];
      const auto grad = channels.load_rows(cells, cell, channel).at[0];
      BEVOPS_UNROLL
      for (int j = 0; j < Channels::kSize; ++j)
        product.at[0] = MulAdd(own.at[j], grad.at[j], product.at[0]);
    }
    product = team.sum(product);
    if (team.lane != 0 || team.item != i) return;
    if (products != nullptr) {
      products[i] = product.at[0];
    } else {
      atomicAdd(depth_sums + entries.depths[i], double{product.at[0]});
    }
  }
};

struct PoolPlan : Plan {
  pooling::Sizes sizes;
  DType dtype = DType::kFloat32;  // of the features
  bool wide_rows = false;
  GroupsPlan groups;
  SegmentPlan sums, depth_sums;
  NumberRegion rows, weights;
  NumberRegion cells;     // the output or its gradient, channels-last
  NumberRegion products;  // for each entry if they are kept, or else for each depth
};

void plan_sums(PoolPlan& plan, const Call& call, const Platform& platform) {
  const pooling::Sizes& sizes = plan.sizes = pooling::Sizes(call);
  if (sizes.entries > UINT32_MAX)
    fail(call.schema().name, "ranks_bev must have at most ", UINT32_MAX, " entries on CUDA, got ",
         sizes.entries);
  const bool backward = pooling::form(call).is_backward();
  if (sizes.depths) with_merged_axes(plan, call, pooling::form(call).depth, 0, 4);
  // A row is read many times, so planar features are worth a copy.
  const bool planar = call.input(pooling::form(call).features).strides[4] > 1;
  plan.dtype = with_merged_axes(plan, call, pooling::form(call).features, 0, planar ? 4 : 3).dtype;
  const int64_t keys = backward ? std::max(sizes.rows, sizes.depths.value_or(0)) : sizes.cells;
  plan.wide_rows = std::max(sizes.rows, sizes.cells) > UINT32_MAX;
  plan.groups = {plan, sizes.entries, keys, backward || !call.options<BevPoolOptions>().sorted};
  plan.sums = {plan, sizes.entries, sizes.channels, sizes.real};
  plan.rows = reserve(plan, plan.wide_rows ? DType::kInt64 : DType::kInt32, sizes.entries);
  plan.weights = reserve(plan, sizes.real, sizes.entries);
  plan.cells = reserve(plan, plan.dtype, checked_product(sizes.cells, sizes.channels));
  plan.variant = "segments";
  plan.tile = {{"entries", kBlockSize}};
  plan.split = split_blocks(blocks_for(sizes.entries), platform);
}

void plan_forward(PoolPlan& plan, const Call& call, const Platform& platform) {
  plan_sums(plan, call, platform);
}

void plan_backward(PoolPlan& plan, const Call& call, const Platform& platform) {
  const auto& options = call.options<BevPoolOptions>();
  plan_sums(plan, call, platform);
  with_merged_axes(plan, call, pooling::form(call).grad, 2, 4);
  if (!options.depth_grad) return;
  const pooling::Sizes& sizes = plan.sizes;
  if (options.deterministic) {
    plan.products = reserve(plan, sizes.real, sizes.entries);
    plan.depth_sums = {plan, sizes.entries, 1, sizes.real};
  } else {
    plan.products = reserve(plan, DType::kFloat64, sizes.depths.value_or(0));
  }
}

// One image for each batch element, which follow each other and so also form a single one.
Images channels_last_cells(const PoolPlan& plan, const Job& job) {
  const pooling::Sizes& sizes = plan.sizes;
  return {{job.bytes_at(plan.cells), plan.dtype, sizes.channels, 1},
          sizes.grid_cells * sizes.channels};
}

// A [B,N,H,W,C] array.
template <class AnyArray>
auto rows_of(const AnyArray& array, const ArraySpec& spec) {
  return matrix_of(array, merged_stride(spec, 0, 3), spec.strides[4]);
}

// Each entry adds its depth times row `read` of the source to row `written` of the target.
void pool(const PoolPlan& plan, const Job& job, const Entries& entries, const Ranks& read,
          const ConstMatrix& source, const Ranks& written, const Matrix& target) {
  const Groups groups = group_by(plan.groups, job, written, written.limit);
  auto* const rows = job.bytes_at(plan.rows);
  with_real_type(plan.sizes.real, [&]<class Real>() {
    launch(job,
           ListTerms<Real>{entries, groups, read, plan.wide_rows, rows, job.at<Real>(plan.weights)},
           plan.split.tasks);
  });
  sum_segments(plan.sums, job, {groups, rows, plan.wide_rows, {source}, read.limit},
               entries.weighted ? job.bytes_at(plan.weights) : nullptr, SumKind::kSum, {target});
}

void forward(const PoolPlan& plan, Job& job) {
  const pooling::Sizes& sizes = plan.sizes;
  const Entries entries(job, sizes);
  const ArrayView& features = job.input(pooling::form(job.call).features);
  const Images cells = channels_last_cells(plan, job);
  pool(plan, job, entries, entries.rows, rows_of(features, features), entries.cells, cells.first);
  copy_images(job, cells, pooling::grids_of(job.outputs[0], job.outputs[0].spec), sizes.batch,
              {sizes.grid_cells, sizes.channels});
}

void multiply_rows(const PoolPlan& plan, const Job& job, const Entries& entries) {
  // Teams this small read whole sectors, and seldom trade sums.
  constexpr int kLargestTeam = 4;
  const pooling::Sizes& sizes = plan.sizes;
  const bool keeps = job.call.options<BevPoolOptions>().deterministic;
  const ArrayView& given = job.input(pooling::form(job.call).features);
  const ConstMatrix features = rows_of(given, given);
  const ConstMatrix cells = channels_last_cells(plan, job).first;
  const auto run = [&]<class Channels>(Channels channels) {
    const int shift = shift_for(sizes.channels / Channels::kSize,
                                Channels::kIsPacked ? kLargestTeam : 2 * kLargestTeam);
    launch(job,
           MultiplyRows<Channels>{channels, entries, features, cells, shift,
                                  keeps ? job.at<typename Channels::Real>(plan.products) : nullptr,
                                  keeps ? nullptr : job.at<double>(plan.products)},
           blocks_for(sizes.entries << shift));
  };
  with_row_channels(sizes.real, sizes.channels, plan.dtype,
                    has_aligned_rows({features}, 1, sizes.rows), false, run);
}

void find_depth_grads(const PoolPlan& plan, const Job& job, const Entries& entries) {
  const pooling::Sizes& sizes = plan.sizes;
  const Array& output = job.outputs[0];
  const Matrix grads = matrix_of(output, 1, 1);
  if (job.call.options<BevPoolOptions>().deterministic) {
    const Matrix products{job.bytes_at(plan.products), sizes.real, 1, 1};
    multiply_rows(plan, job, entries);
    const Groups groups = group_by(plan.groups, job, entries.depths, entries.depths.limit);
    return sum_segments(plan.depth_sums, job,
                        {groups, groups.order, false, {products}, sizes.entries}, nullptr,
                        SumKind::kSum, {grads});
  }
  auto* const sums = job.at<double>(plan.products);
  clear(job, sums, output.spec.elements() * size_of(DType::kFloat64));
  multiply_rows(plan, job, entries);
  copy_images(job, {matrix_of(sums, 1)}, {grads}, 1, {output.spec.elements(), 1});
}

void backward(const PoolPlan& plan, Job& job) {
  const pooling::Sizes& sizes = plan.sizes;
  const auto& options = job.call.options<BevPoolOptions>();
  const Entries entries(job, sizes);
  const ArrayView& grad = job.input(pooling::form(job.call).grad);
  const Images cells = channels_last_cells(plan, job);
  copy_images(job, pooling::grids_of(grad, grad), cells, sizes.batch,
              {sizes.grid_cells, sizes.channels});
  if (options.features_grad) {
    pool(plan, job, entries, entries.cells, cells.first, entries.rows,
         rows_of(job.outputs[1], job.outputs[1].spec));
  }
  if (options.depth_grad) find_depth_grads(plan, job, entries);
}

}  // namespace
}  // namespace bevops::gpu

bevops::Backend bevops::pooling::cuda_forward() {
  return make_backend<gpu::PoolPlan, gpu::plan_forward, gpu::forward>();
}
bevops::Backend bevops::pooling::cuda_backward() {
  return make_backend<gpu::PoolPlan, gpu::plan_backward, gpu::backward>();
}

// bev_pool on CUDA. Each step sorts the entries by what it writes, and ops/sampling then takes each
// group of them as one sample.
#include "cuda/groups.h"
#include "ops/bev_pool/bev_pool.h"
#include "ops/sampling/cuda.cuh"

namespace bevops::gpu {
namespace {

using pooling::Entries;

struct CheckEntries {
  Entries entries;
  bool sorted;

  __device__ void operator()(int64_t block) const {
    const int64_t i = thread_in_grid(block);
    const pooling::Ranks& cells = entries.cells;
    if (i >= cells.size) return;
    BEVOPS_DEVICE_ASSERT(cells.allows(cells[i]), "ranks_bev must be within the grid");
    BEVOPS_DEVICE_ASSERT(entries.rows.allows(entries.rows[i]),
                         "ranks_feat must be within features");
    BEVOPS_DEVICE_ASSERT(!entries.weighted || entries.depths.allows(entries.depths[i]),
                         "ranks_depth must be within depth");
    BEVOPS_DEVICE_ASSERT(!sorted || i == 0 || cells[i - 1] <= cells[i],
                         "ranks_bev must never fall since sorted is set");
  }
};

// What a step reads for each entry.
enum class Source : uint8_t { kFeatures, kCells, kProducts };

template <class Real>
struct GroupSampler {
  Entries entries;
  Groups groups;
  Source source;
  // Whether an entry's product is kept for a later step, or added to its depth's gradient at once.
  bool keeps_products;

  struct List {
    static constexpr int kTaps = 1;
    using IsRagged = void;

    const GroupSampler& sampler;
    uint32_t first, count;

    BEVOPS_LANEWISE int64_t entry(int64_t index) const {
      return sampler.groups.item_at(first + index);
    }

    BEVOPS_LANEWISE Taps<Real, 1> at(int64_t index) const {
      const Entries& entries = sampler.entries;
      const int64_t i = entry(index);
      if (sampler.source == Source::kProducts) return {{static_cast<RowIndex<Real>>(i)}, {1}};
      const int64_t row = sampler.source == Source::kCells ? entries.cells[i] : entries.rows[i];
      return {{static_cast<RowIndex<Real>>(row)},
              {entries.weighted ? load<Real>(entries.depth, entries.depths[i], 0) : 1}};
    }

    BEVOPS_LANEWISE void store_grads(int64_t index, const auto& /*rows*/,
                                     const Pack<Real, 1>& products, const ParameterRows& to) const {
      const int64_t i = entry(index);
      auto* const target = reinterpret_cast<Real*>(to.of[0].data);
      if (sampler.keeps_products) {
        target[i] = products.at[0];
      } else {
        atomicAdd(target + sampler.entries.depths[i], products.at[0]);
      }
    }
  };

  static BEVOPS_LANEWISE int64_t in(int64_t image) { return image; }
  BEVOPS_LANEWISE List locate(int64_t /*image*/, int64_t key) const {
    return {*this, groups.starts[key], groups.starts[key + 1] - groups.starts[key]};
  }
};

auto sampler_maker(const Entries& entries, Groups groups, Source source,
                   bool keeps_products = false) {
  return [=]<class Real>() { return GroupSampler<Real>{entries, groups, source, keeps_products}; };
}

struct PoolPlan : Plan {
  pooling::Sizes sizes;
  DType dtype = DType::kFloat32;  // of the features
  bool keeps_products = false;
  // The steps, whose regions lie in this plan's workspace.
  SamplingPlan sums, products, depth_sums;
  GroupsPlan groups;
  Region entry_products;
  Region cells;  // the output or its gradient, channels-last
};

SamplingProblem problem_of(const PoolPlan& plan, int64_t keys, int64_t sources,
                           ChannelLayout source) {
  return {.images = 1,
          .pixels = sources,
          .channels = plan.sizes.channels,
          .samples = keys,
          .taps = ceil_div(plan.sizes.entries, std::max<int64_t>(keys, 1)),
          .real = plan.sizes.real,
          .features = source};
}

void plan_step(PoolPlan& plan, SamplingPlan& step, const SamplingProblem& problem,
               const Platform& platform) {
  step.workspace_bytes = plan.workspace_bytes;
  plan_sampling(step, problem, platform);
  plan.workspace_bytes = step.workspace_bytes;
}

// Plans the step that both passes have.
void plan_sums(PoolPlan& plan, const Call& call, pooling::Inputs inputs, const Platform& platform) {
  const pooling::Sizes& sizes = plan.sizes = pooling::Sizes(call, inputs);
  if (sizes.entries > UINT32_MAX)
    fail(call.schema().name, "ranks_bev must have at most ", UINT32_MAX, " entries on CUDA, got ",
         sizes.entries);
  const bool backward = inputs.grad >= 0;
  if (sizes.depths) with_merged_axes(plan, call, inputs.depth, 0, 4);
  const ArraySpec features = with_merged_axes(plan, call, inputs.features, 0, 3);
  plan.dtype = features.dtype;
  const int64_t keys = backward ? std::max(sizes.rows, sizes.depths.value_or(0)) : sizes.cells;
  plan.groups = {plan, sizes.entries, keys, backward || !call.options<BevPoolOptions>().sorted};
  plan.cells = reserve(plan, checked_product(sizes.cells, sizes.channels, size_of(plan.dtype)));
  plan_step(plan, plan.sums,
            backward ? problem_of(plan, sizes.rows, sizes.cells, {plan.dtype, 1})
                     : problem_of(plan, sizes.cells, sizes.rows, {plan.dtype, features.strides[4]}),
            platform);
  plan.variant = plan.sums.variant;
  plan.tile = plan.sums.tile;
  plan.split = plan.sums.split;
}

void plan_forward(PoolPlan& plan, const Call& call, const Platform& platform) {
  plan_sums(plan, call, pooling::kForward, platform);
}

void plan_backward(PoolPlan& plan, const Call& call, const Platform& platform) {
  const auto& options = call.options<BevPoolOptions>();
  plan_sums(plan, call, pooling::kBackward, platform);
  with_merged_axes(plan, call, pooling::kBackward.grad, 2, 4);
  if (!options.depth_grad) return;
  const pooling::Sizes& sizes = plan.sizes;
  SamplingProblem problem = plan.sums.problem;
  problem.backward = true;
  problem.parameters[0].count = 1;
  plan_step(plan, plan.products, problem, platform);

  plan.keeps_products = options.deterministic || call.outputs()[0].dtype != sizes.real;
  if (!plan.keeps_products) return;
  plan.entry_products = reserve(plan, sizes.entries * size_of(sizes.real));
  problem = problem_of(plan, sizes.depths.value_or(0), sizes.entries, {sizes.real, 1});
  problem.channels = 1;
  plan_step(plan, plan.depth_sums, problem, platform);
}

Groups grouped(const PoolPlan& plan, const Job& job, const pooling::Ranks& ranks) {
  return group_by(plan.groups, job, ranks, ranks.limit);
}

// One image for each batch element, which follow each other and so also form a single one.
Images channels_last_cells(const PoolPlan& plan, const Job& job) {
  const pooling::Sizes& sizes = plan.sizes;
  return {{job.at<std::byte>(plan.cells), plan.dtype, sizes.channels, 1},
          sizes.grid_cells * sizes.channels};
}

// A [B,N,H,W,C] array, as a single image.
template <class AnyArray>
auto rows_of(const AnyArray& array, const ArraySpec& spec) {
  return BasicImages{matrix_of(array, merged_stride(spec, 0, 3), spec.strides[4])};
}

void forward(const PoolPlan& plan, Job& job) {
  const pooling::Sizes& sizes = plan.sizes;
  const bool sorted = job.call.options<BevPoolOptions>().sorted;
  const Entries entries(job, pooling::kForward, sizes);
  const ArrayView& features = job.input(pooling::kForward.features);
  const Images cells = channels_last_cells(plan, job);
  launch(job, CheckEntries{entries, sorted}, blocks_for(sizes.entries));
  run_sampling(plan.sums, job,
               sampler_maker(entries, grouped(plan, job, entries.cells), Source::kFeatures),
               rows_of(features, features), cells);
  copy_images(job, cells, pooling::grids_of(job.outputs[0], job.outputs[0].spec), sizes.batch,
              {sizes.grid_cells, sizes.channels});
}

void find_depth_grads(const PoolPlan& plan, const Job& job, const Entries& entries, Groups by_row) {
  const ArrayView& features = job.input(pooling::kBackward.features);
  const Array& output = job.outputs[0];
  // A row stride of 0 hands every sample the whole array.
  const Matrix target = plan.keeps_products
                            ? Matrix{job.at<std::byte>(plan.entry_products), plan.sizes.real}
                            : matrix_of(output, 0, 1);
  if (!plan.keeps_products) clear(job, output.data, output.spec.bytes());
  run_sampling_backward(plan.products, job,
                        sampler_maker(entries, by_row, Source::kCells, plan.keeps_products),
                        channels_last_cells(plan, job),
                        {.output = rows_of(features, features), .parameters = {Images{target}}});
  if (!plan.keeps_products) return;
  run_sampling(plan.depth_sums, job,
               sampler_maker(entries, grouped(plan, job, entries.depths), Source::kProducts),
               Images{target.transposed()}, {matrix_of(output, 1, 1)});
}

void backward(const PoolPlan& plan, Job& job) {
  const pooling::Sizes& sizes = plan.sizes;
  const auto& options = job.call.options<BevPoolOptions>();
  const Entries entries(job, pooling::kBackward, sizes);
  const ArrayView& grad = job.input(pooling::kBackward.grad);
  const Images cells = channels_last_cells(plan, job);
  launch(job, CheckEntries{entries, false}, blocks_for(sizes.entries));
  copy_images(job, pooling::grids_of(grad, grad), cells, sizes.batch,
              {sizes.grid_cells, sizes.channels});
  const Groups by_row = grouped(plan, job, entries.rows);
  if (options.features_grad) {
    run_sampling(plan.sums, job, sampler_maker(entries, by_row, Source::kCells), cells,
                 rows_of(job.outputs[1], job.outputs[1].spec));
  }
  if (options.depth_grad) find_depth_grads(plan, job, entries, by_row);
}

}  // namespace
}  // namespace bevops::gpu

bevops::Backend bevops::pooling::cuda_forward() {
  return make_backend<gpu::PoolPlan, gpu::plan_forward, gpu::forward>();
}
bevops::Backend bevops::pooling::cuda_backward() {
  return make_backend<gpu::PoolPlan, gpu::plan_backward, gpu::backward>();
}

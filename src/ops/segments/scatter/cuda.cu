// scatter, segment and scatter_softmax on CUDA. A stable sort groups the rows, so nothing races.
#include "core/end_of_run.h"
#include "cuda/copy.h"
#include "cuda/divisor.cuh"
#include "cuda/elements.cuh"
#include "cuda/launch.cuh"
#include "cuda/spread.h"
#include "ops/segments/scatter/problem.h"

namespace bevops::gpu {
namespace {

using namespace scattering;

template <class V>
BEVOPS_LANEWISE V exponential(V power) {
  return std::exp(power);
}

#include "ops/segments/scatter/softmax.inc"

struct FindLargest {
  static constexpr int kPerThread = 16;

  IndexVector index;
  unsigned long long* largest;

  __device__ void operator()(int64_t block) const {
    unsigned long long most = 0;
    for (int i = 0; i < kPerThread; ++i) {
      const int64_t row = thread_in_grid((block * kPerThread) + i);
      if (row < index.size) most = std::max(most, static_cast<unsigned long long>(index[row]));
    }
    for (int step = kWarpSize / 2; step > 0; step /= 2)
      most = std::max(most, __shfl_xor_sync(kWholeWarp, most, step, kWarpSize));
    if (thread_in_block() % kWarpSize == 0) atomicMax(largest, most);
  }
};

struct CheckIndex {
  IndexVector index;
  int64_t groups;

  __device__ void operator()(int64_t block) const {
    const int64_t row = thread_in_grid(block);
    BEVOPS_DEVICE_ASSERT(row >= index.size || (index[row] >= 0 && index[row] < groups),
                         "index must be at least 0 and below size");
  }
};

// Gives each row its group, or -1, and each group its start.
struct ReadOffsets {
  IndexVector offsets;
  int64_t rows;
  int64_t* index;
  uint32_t* starts;

  __device__ void operator()(int64_t block) const {
    const int64_t i = thread_in_grid(block);
    if (i < offsets.size) {
      BEVOPS_DEVICE_ASSERT(is_valid_offset(offsets, i, rows),
                           "ptr must rise and stay within the rows");
      starts[i] = static_cast<uint32_t>(offsets[i]);
    }
    if (i >= rows) return;
    const int64_t next =
        end_of_run({0, offsets.size}, [&](int64_t group) { return offsets[group] <= i; });
    index[i] = next < offsets.size ? next - 1 : -1;
  }
};

// One of a softmax's two passes, with a thread for each number.
template <class Real, bool kBackward>
struct SoftmaxPass {
  IndexVector index;
  Divisor channels;
  ConstMatrix values, grad;
  const Real* table;
  Real* terms;
  Matrix output;  // with no data in the first pass

  __device__ void operator()(int64_t block) const {
    const int64_t at = thread_in_grid(block);
    const auto [row, channel] = channels.divide(at);
    if (row >= index.size) return;
    const Real* const of_group = table + (index[row] * channels.size()) + channel;
    if (output.data == nullptr) {
      terms[at] = softmax_term<kBackward>(load<Real>(values, row, channel),
                                          kBackward ? load<Real>(grad, row, channel) : *of_group);
      return;
    }
    const Real value = kBackward ? load<Real>(values, row, channel) : 0;
    store(output, row, channel, softmax_result<kBackward>(value, terms[at], *of_group));
  }
};

struct ScatterPlan : GroupingPlan {
  Region<unsigned long long> largest;
  Region<int64_t> index;  // made from offsets
  Region<uint32_t> starts;
  GroupsPlan by_index;
  SegmentPlan segments;
  SpreadPlan spread;
  NumberRegion table, terms;  // of a softmax
};

// Returns false if there is nothing more to plan.
bool plan_index(ScatterPlan& plan, const Call& call, bool is_softmax, const Platform& platform) {
  if (!plan.describe(call, is_softmax)) {
    plan.largest = reserve<unsigned long long>(plan, 1);
    return false;
  }
  plan.variant = form(call).by_offsets ? "segments" : "sorted_groups";
  plan.tile = {{"elements", kBlockSize}};
  plan.split = split_blocks(blocks_for(call.outputs()[0].elements()), platform);
  if (form(call).by_offsets) {
    plan.index = reserve<int64_t>(plan, plan.source.rows);
    plan.starts = reserve<uint32_t>(plan, plan.groups.value() + 1);
  }
  return true;
}

void run_with_size_of_index(const ScatterPlan& plan, Job& job) {
  const IndexVector index(job.input(form(job.call).index));
  if (index.size == 0) return run_with_size(job, std::nullopt);
  unsigned long long* const largest = job.at(plan.largest);
  clear(job, largest, sizeof *largest);
  launch(job, FindLargest{index, largest},
         ceil_div(blocks_for(index.size), FindLargest::kPerThread));
  run_with_size(job, read_on_host(job, largest));
}

IndexVector checked_index(const ScatterPlan& plan, const Job& job) {
  const IndexVector given(job.input(form(job.call).index));
  const int64_t rows = plan.source.rows;
  if (!form(job.call).by_offsets) {
    launch(job, CheckIndex{given, plan.groups.value()}, blocks_for(rows));
    return given;
  }
  launch(job, ReadOffsets{given, rows, job.at(plan.index), job.at(plan.starts)},
         blocks_for(std::max(rows, given.size)));
  return IndexVector(ArrayView(job.at(plan.index), {rows}));
}

void plan_groups(ScatterPlan& plan, const Call& call, bool finds_extremes) {
  if (!form(call).by_offsets) plan.by_index = {plan, plan.source.rows, plan.groups.value()};
  plan.segments = {plan, plan.source.rows, plan.source.columns, plan.total, finds_extremes};
}

Groups groups_of(const ScatterPlan& plan, const Job& job) {
  const IndexVector index = checked_index(plan, job);
  if (form(job.call).by_offsets) return {job.at(plan.starts), nullptr, index, plan.groups.value()};
  return group_by(plan.by_index, job, index, plan.groups.value());
}

void plan_reduce(ScatterPlan& plan, const Call& call, const Platform& platform) {
  if (plan_index(plan, call, false, platform)) plan_groups(plan, call, is_extreme(plan.reduce));
}

void reduce(const ScatterPlan& plan, Job& job) {
  if (!plan.groups) return run_with_size_of_index(plan, job);
  reduce_segments(plan.segments, job,
                  segments_of(groups_of(plan, job), rows_in(job.input(form(job.call).values))),
                  plan.reduce, reduced_in(plan, job));
}

void plan_spread(ScatterPlan& plan, const Call& call, const Platform& platform) {
  plan_index(plan, call, false, platform);
  plan.spread = {plan, plan.source, plan.groups.value(), plan.total, plan.reduce, platform};
}

void spread(const ScatterPlan& plan, Job& job) {
  const Form& inputs = form(job.call);
  spread_gradient(plan.spread, job, checked_index(plan, job), rows_in(job.input(inputs.values)),
                  rows_in(job.input(inputs.grad)),
                  matrix_of(job.outputs[0], plan.source.columns, 1));
}

void plan_softmax(ScatterPlan& plan, const Call& call, const Platform& platform) {
  if (!plan_index(plan, call, true, platform)) return;
  plan_groups(plan, call, /*finds_extremes=*/true);
  plan.table = reserve(plan, plan.total, checked_product(plan.groups.value(), plan.source.columns));
  if (call.outputs()[0].dtype != plan.total)
    plan.terms = reserve(plan, plan.total, call.outputs()[0].elements());
}

template <class Real, bool kBackward>
void run_softmax(const ScatterPlan& plan, const Job& job) {
  const Form& inputs = form(job.call);
  const int64_t width = plan.source.columns;
  const Array& output = job.outputs[0];
  const Groups groups = groups_of(plan, job);
  auto* const table = job.at<Real>(plan.table);
  SoftmaxPass<Real, kBackward> pass{
      IndexVector(job.input(inputs.index)),
      width,
      rows_in(job.input(inputs.values)),
      kBackward ? rows_in(job.input(inputs.grad)) : ConstMatrix{},
      table,
      output.spec.dtype == plan.total ? output.as<Real>() : job.at<Real>(plan.terms)};
  const Reduced to{matrix_of(table, width)};
  if (!kBackward)
    reduce_segments(plan.segments, job, segments_of(groups, pass.values), Reduction::kMax, to);
  launch(job, pass, plan.split.tasks);
  reduce_segments(plan.segments, job, segments_of(groups, matrix_of(pass.terms, width)),
                  Reduction::kSum, to);
  pass.output = matrix_of(output, width, 1);
  launch(job, pass, plan.split.tasks);
}

void softmax(const ScatterPlan& plan, Job& job) {
  if (!plan.groups) return run_with_size_of_index(plan, job);
  with_real_type(plan.total, [&]<class Real>() {
    if (form(job.call).grad >= 0) return run_softmax<Real, true>(plan, job);
    run_softmax<Real, false>(plan, job);
  });
}

}  // namespace
}  // namespace bevops::gpu

bevops::Backend bevops::scattering::cuda_reduce() {
  return make_backend<gpu::ScatterPlan, gpu::plan_reduce, gpu::reduce>();
}
bevops::Backend bevops::scattering::cuda_spread() {
  return make_backend<gpu::ScatterPlan, gpu::plan_spread, gpu::spread>();
}
bevops::Backend bevops::scattering::cuda_softmax() {
  return make_backend<gpu::ScatterPlan, gpu::plan_softmax, gpu::softmax>();
}

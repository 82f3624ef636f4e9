// sparse_pool and its backward on CUDA, with a thread for each result.
#include "cuda/elements.cuh"
#include "ops/voxels/common/partners.cuh"
#include "ops/voxels/sparse_pool/problem.h"

namespace bevops::gpu {
namespace {

using namespace sparse::pool;

#include "core/maximum.inc"

// For the backward pass it gives marks in place of results: the column of each maximum, or the
// number of terms of each mean.
template <class Real>
struct PoolRows {
  Partners along;
  ConstMatrix features;
  Reduction reduction;
  int64_t rows;
  Divisor channels;
  Matrix output;
  uint32_t* marks;

  __device__ void operator()(int64_t block) const {
    const auto [row, channel] = channels.divide(thread_in_grid(block));
    if (row >= rows) return;
    Real total = 0;
    uint32_t count = 0;
    uint32_t winner = 0;
    for (int64_t column = 0; column < along.repeats; ++column) {
      const int64_t named = along.partner(row, 0, column);
      if (named < 0) continue;
      const Real value = load<Real>(features, named, channel);
      if (reduction != Reduction::kMax) {
        total += value;
      } else if (count == 0 || displaces(value, total)) {
        total = value;
        winner = static_cast<uint32_t>(column);
      }
      ++count;
    }
    if (marks != nullptr) {
      marks[thread_in_grid(block)] = reduction == Reduction::kMax ? winner : count;
    } else {
      const bool divides = reduction == Reduction::kMean && count > 0;
      store(output, row, channel, divides ? total / static_cast<Real>(count) : total);
    }
  }
};

template <class Real>
struct SpreadOverTaps {
  Partners against;
  ConstMatrix grad;
  Reduction reduction;
  Divisor channels;
  const uint32_t* marks;
  Matrix output;

  __device__ void operator()(int64_t block) const {
    const auto [target, channel] = channels.divide(thread_in_grid(block));
    if (target >= against.named_rows) return;
    double total = 0;
    for (int64_t i = 0; i < against.count(target, 0); ++i) {
      const auto [row, column] = against.columns.divide(against.entry(target, 0, i));
      const uint32_t mark =
          reduction == Reduction::kSum ? 1 : marks[(row * channels.size()) + channel];
      if (reduction != Reduction::kMax) {
        total += load<Real>(grad, row, channel) / static_cast<Real>(mark);
      } else if (mark == column) {
        total += load<Real>(grad, row, channel);
      }
    }
    store(output, target, channel, static_cast<Real>(total));
  }
};

struct PoolPlan : Plan {
  PoolProblem problem;
  PartnersPlan partners;
  Region<uint32_t> marks;
};

void plan_forward(PoolPlan& plan, const Call& call, const Platform& platform) {
  plan.problem = {plan, call};
  plan.variant = "result_per_thread";
  plan.tile = {{"elements", kBlockSize}};
  plan.split = split_blocks(blocks_for(call.outputs()[0].elements()), platform);
}

void plan_backward(PoolPlan& plan, const Call& call, const Platform& platform) {
  plan_forward(plan, call, platform);
  const PoolProblem& problem = plan.problem;
  plan.partners = {plan, call, problem.table, Direction::kAgainst};
  if (problem.reduction != Reduction::kSum)
    plan.marks = reserve<uint32_t>(plan, checked_product(problem.table.rows, problem.channels));
}

void pool_rows(const PoolProblem& problem, const Job& job, Matrix output,
               const Region<uint32_t>& region) {
  uint32_t* const marks = region.bytes > 0 ? job.at(region) : nullptr;
  with_real_type(problem.real, [&]<class Real>() {
    launch(job,
           PoolRows<Real>{partners_along(problem.table, job),
                          rows_of(job.input(form(job.call).features)), problem.reduction,
                          problem.table.rows, problem.channels, output, marks},
           blocks_for(problem.table.rows * problem.channels));
  });
}

void forward(const PoolPlan& plan, Job& job) {
  pool_rows(plan.problem, job, matrix_of(job.outputs[0], plan.problem.channels, 1), {});
}

void backward(const PoolPlan& plan, Job& job) {
  const PoolProblem& problem = plan.problem;
  if (problem.reduction != Reduction::kSum) pool_rows(problem, job, {}, plan.marks);
  const Partners against = find_partners(plan.partners, job);
  with_real_type(problem.real, [&]<class Real>() {
    launch(job,
           SpreadOverTaps<Real>{against, rows_of(job.input(form(job.call).grad)), problem.reduction,
                                problem.channels, job.at(plan.marks),
                                matrix_of(job.outputs[0], problem.channels, 1)},
           plan.split.tasks);
  });
}

}  // namespace
}  // namespace bevops::gpu

bevops::Backend bevops::sparse::pool::cuda_forward() {
  return make_backend<gpu::PoolPlan, gpu::plan_forward, gpu::forward>();
}

bevops::Backend bevops::sparse::pool::cuda_backward() {
  return make_backend<gpu::PoolPlan, gpu::plan_backward, gpu::backward>();
}

// The RoI pools on CUDA.
#include "ops/boxes/roi_pool/kernels.cuh"

namespace bevops::gpu {
namespace {

using namespace roi_pool;

struct PoolPlan : Plan {
  PoolProblem problem;
  Region<PreparedBox> prepared;
  Region<int32_t> sizes, last_points, winners;
  Region<double> sums;
};

void plan(PoolPlan& plan, const Call& call, const Platform& platform) {
  const PoolProblem& problem = plan.problem = {plan, call};
  with_merged_axes(plan, call, form(call).boxes, 0,
                   rotated::row_axis(call.input(form(call).boxes)));
  const int64_t boxes = checked_product(problem.scenes, problem.boxes);
  plan.variant = "box_per_block";
  plan.tile = {{"points", kBlockSize}};
  plan.split = split_blocks(boxes, platform);
  plan.prepared = reserve<PreparedBox>(plan, boxes);
  if (!form(call).has_cells) return;
  const int64_t cells = checked_product(boxes, problem.cells);
  plan.sizes = reserve<int32_t>(plan, cells);
  plan.last_points = reserve<int32_t>(plan, cells);
  const int64_t numbers = checked_product(cells, problem.channels);
  if (is_extreme(problem.reduce)) {
    plan.winners = reserve<int32_t>(plan, numbers);
  } else if (form(call).grad < 0) {
    plan.sums = reserve<double>(plan, numbers);
  }
}

template <class Real>
PoolInputs<Real> read_inputs(const PoolPlan& plan, const Job& job) {
  const Form& inputs = form(job.call);
  const PoolProblem& problem = plan.problem;
  prepare_boxes(job, problem.reading, job.at(plan.prepared),
                {rows_of(job.input(inputs.boxes)), plan.split.tasks});
  return {problem,
          problem.boxes,
          problem.channels,
          rotated::scenes_of(job.input(inputs.points)),
          rotated::scenes_of(job.input(inputs.features)),
          job.at(plan.prepared)};
}

void gather_points(const PoolPlan& plan, Job& job) {
  const PoolProblem& problem = plan.problem;
  auto* const indices = job.outputs[1].as<int64_t>();
  const int64_t size = job.outputs[0].spec.elements();
  with_real_type(problem.real, [&]<class Real>() {
    const PoolInputs<Real> inputs = read_inputs<Real>(plan, job);
    launch(job, ListPoints<Real>{inputs, indices}, plan.split.tasks,
           sizeof(typename ListPoints<Real>::Shared));
    launch(job,
           GatherPoints<Real>{inputs, indices, problem.channels + 3,
                              problem.boxes * problem.most_points, size, job.outputs[0].as<Real>()},
           blocks_for(size));
  });
}

void pool_cells(const PoolPlan& plan, Job& job) {
  const PoolProblem& problem = plan.problem;
  const CellTotals totals{job.at(plan.sizes), job.at(plan.last_points),
                          plan.winners.size() > 0 ? job.at(plan.winners) : nullptr,
                          plan.sums.size() > 0 ? job.at(plan.sums) : nullptr};
  const Matrix output = matrix_of(job.outputs[0], problem.channels, 1);
  clear(job, totals.sizes, plan.sizes.bytes);
  with_real_type(problem.real, [&]<class Real>() {
    const PoolInputs<Real> inputs = read_inputs<Real>(plan, job);
    launch(job, FillCells<Real>{inputs, totals, shift_for(problem.channels, kBlockSize)},
           plan.split.tasks, sizeof(typename FillCells<Real>::Shared));
    if (form(job.call).grad < 0) {
      const int64_t size = job.outputs[0].spec.elements();
      return launch(job,
                    StoreCells<Real>{inputs, totals, problem.boxes * problem.cells, size, output},
                    blocks_for(size));
    }
    const int64_t passes = ceil_div(problem.channels, kWarpSize);
    launch(
        job,
        SpreadCells<Real>{inputs, totals, passes, problem.points, cell_grads(problem, job), output},
        ceil_div(problem.scenes * problem.points * passes, kWarpsPerBlock));
  });
}

}  // namespace
}  // namespace bevops::gpu

bevops::Backend bevops::roi_pool::cuda_points() {
  return make_backend<gpu::PoolPlan, gpu::plan, gpu::gather_points>();
}

bevops::Backend bevops::roi_pool::cuda_cells() {
  return make_backend<gpu::PoolPlan, gpu::plan, gpu::pool_cells>();
}

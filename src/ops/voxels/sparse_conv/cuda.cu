// sparse_conv and its backward on CUDA: tiled products that gather their rows as they go.
#include "cuda/column_sums.h"
#include "ops/voxels/sparse_conv/kernels.cuh"
#include "ops/voxels/sparse_conv/problem.h"

namespace bevops::gpu {
namespace {

using namespace sparse::conv;

struct ConvPlan : Plan {
  ConvProblem problem;
  PartnersPlan partners;
  NumberRegion weight_sums;
  ColumnSums bias_sums;
};

// The parts' sums together are no larger than the wider of the features and their gradient.
Parts weight_parts(const ConvProblem& problem) {
  const int64_t narrower = std::min(problem.in_channels, problem.out_channels);
  return {problem.table.rows,
          std::max<int64_t>(checked_product(problem.table.taps, narrower), kBlockSize)};
}

void plan_product(ConvPlan& plan, const Call& call, Direction direction, int64_t columns,
                  const Platform& platform) {
  const Table& table = plan.problem.table;
  plan.partners = {plan, call, table, direction};
  plan.split = split_blocks(checked_product(tiles_in(table.targets(direction)), tiles_in(columns)),
                            platform);
}

void describe(ConvPlan& plan, const Call& call) {
  plan.problem = {plan, call};
  plan.variant = "gathered_tiles";
  plan.tile = {{"rows", kProductSide}, {"channels", kProductSide}};
}

void plan_forward(ConvPlan& plan, const Call& call, const Platform& platform) {
  describe(plan, call);
  plan_product(plan, call, plan.problem.direction, plan.problem.out_channels, platform);
}

void plan_backward(ConvPlan& plan, const Call& call, const Platform& platform) {
  describe(plan, call);
  const ConvProblem& problem = plan.problem;
  const auto& options = call.options<SparseConvOptions>();
  if (options.features_grad)
    plan_product(plan, call, opposite(problem.direction), problem.in_channels, platform);
  const auto& outputs = call.outputs();
  plan.weight_sums =
      reserve(plan, problem.real,
              checked_product(weight_parts(problem).count, outputs[kWeightGrad].elements()));
  plan.bias_sums = {
      plan, 1, {problem.table.targets(problem.direction), outputs[kBiasGrad].elements()}};
}

void multiply(const ConvPlan& plan, const Job& job, const ArrayView& source,
              const ConstImages& weights, ConstMatrix bias, const Array& output) {
  if (output.spec.elements() == 0) return;
  const int64_t columns = output.spec.shape[1];
  const Partners partners = find_partners(plan.partners, job);
  with_real_type(plan.problem.real, [&]<class Real>() {
    launch(job,
           MultiplyPartners<Real>{partners,
                                  rows_of(source),
                                  weights,
                                  bias,
                                  matrix_of(output, columns, 1),
                                  output.spec.shape[0],
                                  {source.shape[1], columns},
                                  tiles_in(columns)},
           plan.split.tasks, sizeof(typename MultiplyPartners<Real>::Shared));
  });
}

void find_weight_grad(const ConvPlan& plan, const Job& job) {
  const ConvProblem& problem = plan.problem;
  const Table& table = problem.table;
  const Parts parts = weight_parts(problem);
  const Extent tiles{tiles_in(problem.out_channels), tiles_in(problem.in_channels)};
  with_real_type(problem.real, [&]<class Real>() {
    launch(job,
           MultiplyPairs<Real>{partners_along(table, job),
                               problem.direction == Direction::kAgainst,
                               rows_of(job.input(form(job.call).grad)),
                               rows_of(job.input(form(job.call).features)),
                               {problem.out_channels, problem.in_channels},
                               parts.length,
                               table.rows,
                               tiles.columns,
                               tiles.rows,
                               table.taps,
                               job.at<Real>(plan.weight_sums)},
           parts.count * table.taps * tiles.rows * tiles.columns,
           sizeof(typename MultiplyPairs<Real>::Shared));
  });
  add_parts(job, plan.weight_sums, parts.count, job.outputs[kWeightGrad]);
}

void forward(const ConvPlan& plan, Job& job) {
  multiply(plan, job, job.input(form(job.call).features), weights_of(job), bias_of(job),
           job.outputs[0]);
}

// A gradient that is not wanted has no elements.
void backward(const ConvPlan& plan, Job& job) {
  multiply(plan, job, job.input(form(job.call).grad), transposed(weights_of(job)), {},
           job.outputs[kFeaturesGrad]);
  if (job.outputs[kWeightGrad].spec.elements() > 0) find_weight_grad(plan, job);
  if (job.outputs[kBiasGrad].spec.elements() > 0)
    plan.bias_sums.run(job, {rows_of(job.input(form(job.call).grad))}, job.outputs[kBiasGrad]);
}

}  // namespace
}  // namespace bevops::gpu

bevops::Backend bevops::sparse::conv::cuda_forward() {
  return make_backend<gpu::ConvPlan, gpu::plan_forward, gpu::forward>();
}

bevops::Backend bevops::sparse::conv::cuda_backward() {
  return make_backend<gpu::ConvPlan, gpu::plan_backward, gpu::backward>();
}

// sparse_conv and its backward on the CPU, as lists of pairs for cpu/gemm.h. Every sum has one
// owner.
#include "core/runtime/interruption.h"
#include "cpu/matrix.h"
#include "cpu/tile_sums.h"
#include "ops/voxels/sparse_conv/cpu_plan.h"

namespace bevops::sparse::conv {
namespace {

constexpr int64_t kBatchesPerCarry = 64;

ConstMatrix readable(const ProductPlan& plan, const Job& job, ConstMatrix source) {
  if (plan.copied_rows == 0) return source;
  const int64_t depth = plan.weights.rows;
  const Matrix copy = scratch_matrix(job, plan.source, 0, plan.copied_rows > 1 ? depth : 0);
  job.for_each_task(split_between(plan.split.workers, ceil_div(plan.copied_rows, kTileRows)),
                    [&](int64_t /*worker*/, int64_t task) {
                      const Range rows = piece(task, kTileRows, plan.copied_rows);
                      copy_matrix(source.from(rows.begin), copy.from(rows.begin),
                                  {rows.size(), depth});
                    });
  return copy;
}

void multiply(const ProductPlan& plan, const Job& job, const Pairs& pairs, ConstMatrix given,
              const ConstImages& weights, ConstMatrix bias, const Array& output) {
  if (output.spec.elements() == 0) return;
  const int64_t columns = plan.weights.columns;
  const ConstMatrix source = readable(plan, job, given);
  job.for_each_task(plan.packing, [&](int64_t /*worker*/, int64_t tap) {
    if (plan.weights.rows > 0)
      pack_panels(weights[tap], plan.weights, job.bytes_at(plan.panels, tap), plan.panels.dtype);
  });
  job.for_each_task(plan.split, [&](int64_t worker, int64_t task) {
    const Range tile = piece(task, kTileRows, output.spec.shape[0]);
    TileSums sums(scratch_matrix(job, plan.sums, worker, in_whole_panels(columns)), tile.size());
    if (bias.data != nullptr) {
      load_rows(bias, sums.matrix, {tile.size(), columns});
    } else {
      clear_matrix(sums.matrix, {tile.size(), sums.matrix.row_stride});
    }
    const auto add = [&](int64_t tap, std::span<const RowPair> list) {
      add_gathered_products(list, source, job.bytes_at(plan.panels, tap), plan.weights, sums.matrix,
                            tile.begin);
    };
    if (plan.weights.rows > 0)
      pairs.for_each_list(plan.direction, tile, std::cref(add), [&] { sums.carry(); });
    sums.finish();
    store_rows(sums.matrix, matrix_of(output, columns, 1).from(tile.begin), {tile.size(), columns});
  });
}

void add_up_pairs(const ConvPlan& plan, const Job& job, std::span<const RowPair> pairs,
                  int64_t worker, TileSums sums) {
  const ConvProblem& problem = plan.problem;
  const bool along = problem.direction == Direction::kAlong;
  const auto gather = [&](std::span<const RowPair> batch, bool named, int input,
                          const NumberRegion& region) {
    const int64_t channels = job.input(input).shape[1];
    const Matrix rows = scratch_matrix(job, region, worker, batch_pitch(channels));
    int64_t picks[kBatchPairs];
    list_rows(batch, named ? &RowPair::target : &RowPair::source, picks);
    load_picked_rows(rows_of(job.input(input)), picks, rows, {std::ssize(batch), channels});
    return rows;
  };
  clear_matrix(sums.matrix, {problem.out_channels, sums.matrix.row_stride});
  for (int64_t i = 0; i * kBatchPairs < std::ssize(pairs); ++i) {
    checkpoint();
    if (i > 0 && i % kBatchesPerCarry == 0) sums.carry();
    const Range range = piece(i, kBatchPairs, std::ssize(pairs));
    const auto batch = pairs.subspan(range.begin, range.size());
    add_outer_products(gather(batch, !along, form(job.call).grad, plan.weight_grad.grads),
                       gather(batch, along, form(job.call).features, plan.weight_grad.features),
                       range.size(), sums.matrix, {problem.out_channels, problem.in_channels});
  }
  sums.finish();
}

void find_weight_grad(const ConvPlan& plan, const Job& job, const Pairs& pairs) {
  const WeightGradPlan& grad = plan.weight_grad;
  const int64_t taps = plan.problem.table.taps;
  const Extent extent{plan.problem.out_channels, plan.problem.in_channels};
  const int64_t pitch = in_whole_panels(extent.columns);
  job.for_each_task(grad.split, [&](int64_t worker, int64_t task) {
    const auto all = pairs.of_tap(task / grad.parts);
    const Range part = Split{std::ssize(all), grad.parts}.range(task % grad.parts);
    add_up_pairs(plan, job, all.subspan(part.begin, part.size()), worker,
                 {scratch_matrix(job, grad.sums, task, pitch), extent.rows});
  });
  job.for_each_task(split_between(grad.split.workers, taps), [&](int64_t /*worker*/, int64_t tap) {
    with_real_type(grad.sums.dtype, [&]<class Real>() {
      Real* const total = job.at<Real>(grad.sums, tap * grad.parts);
      for (int64_t part = 1; part < grad.parts; ++part) {
        std::transform(total, total + (extent.rows * pitch),
                       job.at<Real>(grad.sums, (tap * grad.parts) + part), total, std::plus());
      }
      const Matrix all = matrix_of(job.outputs[kWeightGrad], taps * extent.columns, 1);
      store_rows(matrix_of(total, pitch), all.from(0, tap * extent.columns), extent);
    });
  });
}

void find_bias_grad(const ConvPlan& plan, const Job& job) {
  const ArrayView& grad = job.input(form(job.call).grad);
  const int64_t channels = grad.shape[1];
  const auto add = [channels](const double* row, double* sums) {
    std::transform(sums, sums + channels, row, sums, std::plus());
  };
  job.for_each_task(plan.bias_parts, [&](int64_t worker, int64_t part) {
    const Range rows = Split{grad.shape[0], plan.bias_parts.tasks}.range(part);
    double* const batch = job.at(plan.bias_rows, worker);
    double* const sums = job.at(plan.bias_sums, part);
    std::fill_n(sums, channels, 0);
    for (int64_t first = rows.begin; first < rows.end; first += kBatchPairs) {
      checkpoint();
      const int64_t count = std::min(kBatchPairs, rows.end - first);
      copy_matrix(rows_of(grad).from(first), matrix_of(batch, channels), {count, channels});
      for (int64_t i = 0; i < count; ++i) add(batch + (i * channels), sums);
    }
  });
  for (int64_t part = 1; part < plan.bias_parts.tasks; ++part)
    add(job.at(plan.bias_sums, part), job.at(plan.bias_sums));
  copy_matrix(matrix_of(job.at(plan.bias_sums), 0), matrix_of(job.outputs[kBiasGrad], 0, 1),
              {1, channels});
}

void forward(const ConvPlan& plan, Job& job) {
  multiply(plan.product, job, Pairs(plan.pairs, job), rows_of(job.input(form(job.call).features)),
           weights_of(job), bias_of(job), job.outputs[0]);
}

// A gradient that is not wanted has no elements.
void backward(const ConvPlan& plan, Job& job) {
  const Pairs pairs(plan.pairs, job);
  multiply(plan.product, job, pairs, rows_of(job.input(form(job.call).grad)),
           transposed(weights_of(job)), {}, job.outputs[kFeaturesGrad]);
  if (job.outputs[kWeightGrad].spec.elements() > 0) find_weight_grad(plan, job, pairs);
  if (job.outputs[kBiasGrad].spec.elements() > 0) find_bias_grad(plan, job);
}

}  // namespace

Backend cpu_forward() { return make_backend<ConvPlan, plan_forward, forward>(); }
Backend cpu_backward() { return make_backend<ConvPlan, plan_backward, backward>(); }

}  // namespace bevops::sparse::conv

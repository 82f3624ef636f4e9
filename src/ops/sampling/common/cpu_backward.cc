// The backward pass of a SamplingPlan. A task owns the sums that it adds to.
#include <algorithm>
#include <span>

#include "cpu/clear.h"
#include "cpu/crowded_rows.h"
#include "cpu/tap_stretches.h"
#include "ops/sampling/common/tile_walk.h"

namespace bevops {
namespace {

using namespace sampling;

template <class Real>
class BackwardPass {
 public:
  BackwardPass(const SamplingPlan& plan, const Job& job, const Sampler<Real>& sampler,
               const ConstImages& features, const SamplingGradients& gradients)
      : plan_(plan),
        problem_(plan.problem),
        job_(job),
        sampler_(sampler),
        gradients_(gradients),
        walk_(plan, job, sampler, features) {}

  void run() const {
    if (problem_.feature_grad && plan_.sums != FeatureSums::kWholeSlab) {
      const Matrix& output = gradients_.features.first;  // dense, in whatever order
      clear_in_parallel(
          job_, output.data,
          problem_.images * problem_.pixels * problem_.channels * size_of(output.dtype));
    }
    job_.for_each_task(plan_.split,
                       [this](int64_t worker, int64_t task) { run_task(worker, task); });
    if (problem_.feature_grad && plan_.parts > 1) add_up_parts();
    for (size_t kind = 0; kind < kParameterKinds; ++kind) {
      if (problem_.parameters[kind].count > 0 && plan_.slabs_sharing(kind) > 1) add_up_slabs(kind);
    }
  }

 private:
  void run_task(int64_t worker, int64_t task) const {
    const Slab slab(plan_, task / plan_.parts);
    const Matrix sums = problem_.feature_grad ? cleared_sums(worker, task, slab) : Matrix{};
    Rows<Real> target = typed_rows<Real>(sums);
    target.cold = plan_.cold_in_place && plan_.sums == FeatureSums::kInPlace;
    const int64_t terms =
        problem_.feature_grad ? plan_.samples_of(task % plan_.parts).size() * problem_.taps : 0;
    CrowdedRows<Real> crowded(target, {problem_.pixels, slab.width}, terms);
    walk_.prepare_source(worker, slab);
    walk_.for_each_tile(worker, slab, task % plan_.parts, [&](const auto& tile, Taps<Real> taps) {
      const Rows<const Real> grad = output_grad(worker, slab, tile);
      if (problem_.feature_grad) scatter(taps, grad, slab, target, crowded);
      const Range next = walk_.following(tile.samples);
      if (!problem_.computes_output_grad && problem_.sample_values.rows.merge()) {
        prefetch_matrix(slab.within(gradients_.output, next.begin),
                        {next.size(), slab.channels.size()});
      }
      if (problem_.parameter_grads() == 0) return;
      const Rows<const Real> source = walk_.source(worker, slab, taps);
      kernels_.dot(taps, grad, source, slab.width, tile.tap_products);
      store_parameter_grads(slab, tile);
    });
    crowded.finish();
    if (problem_.feature_grad && plan_.parts == 1) store_sums(worker, slab, sums);
  }

  void scatter(const Taps<Real>& taps, Rows<const Real> grad, const Slab& slab, Rows<Real> target,
               CrowdedRows<Real>& crowded) const {
    const auto scatter_samples = [&](Range samples) {
      const Taps<Real> some = taps.part(samples);
      crowded.add(
          some.samples,
          [&](Range part) {
            kernels_.scatter(some.part(part), grad.from(samples.begin + part.begin), slab.width,
                             target);
          },
          [&](int64_t sample, auto visit) {
            const RowIndex<Real>* const rows = some.row + some.first(sample);
            for (int64_t tap = 0, count = some.count(sample); tap < count; ++tap)
              visit(rows[tap * some.tap_stride]);
          });
    };
    // One sample may crowd a row by itself, so then each tap counts as a sample.
    const auto scatter_taps = [&](int64_t sample) {
      const int64_t first = taps.first(sample);
      crowded.add(
          taps.count(sample),
          [&](Range part) {
            const std::array starts{first + part.begin, first + part.end};
            kernels_.scatter(Taps<Real>::ragged(taps.row, taps.weight, starts.data(), 1),
                             grad.from(sample), slab.width, target);
          },
          [&](int64_t tap, auto visit) { visit(taps.row[first + tap]); });
    };
    for_short_and_long_samples(taps, scatter_samples, scatter_taps);
  }

  Matrix feature_sums(const Slab& slab, int64_t copy) const {
    return matrix_of(job_.at<Real>(plan_.feature_sums, copy), slab.width);
  }

  Matrix parameter_sums(size_t kind, int64_t slab) const {
    return matrix_of(job_.at<Real>(plan_.parameter_sums[kind], slab),
                     problem_.parameters[kind].count);
  }

  void store_parameter_grads(const Slab& slab, const SampleTile<Real>& tile) const {
    const auto grads = sampler_.parameter_grads(tile);
    for (size_t kind = 0; kind < kParameterKinds; ++kind) {
      const int64_t count = problem_.parameters[kind].count;
      if (count == 0) continue;
      const Matrix to = plan_.slabs_sharing(kind) > 1 ? parameter_sums(kind, slab.index)
                                                      : gradients_.parameters[kind][slab.image];
      copy_matrix(matrix_of(grads[kind], count), to.from(tile.samples.begin),
                  {tile.samples.size(), count});
    }
  }

  // Calls visit(rows) with each tile's list of the rows that it adds to.
  template <class Visit>
  void for_touched_rows(int64_t worker, const Slab& slab, Visit visit) const {
    auto* const picks = job_.at<int64_t>(plan_.picks, worker);
    walk_.for_each_tile(worker, slab, 0, [&](const auto& /*tile*/, Taps<Real> taps) {
      visit(std::span<const int64_t>(picks, pick_rows(taps, picks)));
    });
  }

  Matrix cleared_sums(int64_t worker, int64_t task, const Slab& slab) const {
    if (plan_.sums == FeatureSums::kInPlace) return slab.within(gradients_.features);
    const Matrix sums = feature_sums(slab, plan_.parts > 1 ? task : worker);
    if (plan_.sums == FeatureSums::kWholeSlab) {
      clear_matrix(sums, {problem_.pixels, slab.width});
      return sums;
    }
    for_touched_rows(worker, slab, [&](std::span<const int64_t> rows) {
      for (const int64_t row : rows)
        std::fill_n(typed_rows<Real>(sums.from(row)).first, slab.width, Real{0});
    });
    return sums;
  }

  void store_sums(int64_t worker, const Slab& slab, Matrix sums) const {
    const Matrix to = slab.within(gradients_.features);
    if (plan_.sums == FeatureSums::kWholeSlab)
      store_rows(sums, to, {problem_.pixels, slab.channels.size()});
    if (plan_.sums != FeatureSums::kTouchedRows) return;
    for_touched_rows(worker, slab, [&](std::span<const int64_t> rows) {
      store_picked_rows(sums, rows.data(), to, {std::ssize(rows), slab.channels.size()});
    });
  }

  Rows<const Real> output_grad(int64_t worker, const Slab& slab,
                               const SampleTile<Real>& tile) const {
    if (plan_.sample_values_in_place)
      return typed_rows<const Real>(slab.within(gradients_.output, tile.samples.begin));
    const Matrix scratch = matrix_of(job_.at<Real>(plan_.sample_values, worker), slab.width);
    if (problem_.computes_output_grad) {
      clear_matrix(scratch, {tile.samples.size(), slab.width});
      sampler_.output_grad(tile, slab.channels, scratch);
    } else {
      load_joined_rows(slab.within(gradients_.output), problem_.sample_values.rows, tile.samples,
                       scratch, slab.channels.size());
    }
    return typed_rows<const Real>(scratch);
  }

  void add(Matrix addend, Matrix sum, Range rows) const {
    kernels_.add(typed_rows<Real>(addend.from(rows.begin)).first, rows.size() * sum.row_stride,
                 typed_rows<Real>(sum.from(rows.begin)).first);
  }

  void add_up_parts() const {
    for_each_run(plan_, job_, plan_.slabs(), problem_.pixels, [&](int64_t index, Range pixels) {
      const Slab slab(plan_, index);
      const Matrix sum = feature_sums(slab, index * plan_.parts);
      for (int64_t part = 1; part < plan_.parts; ++part) {
        add(feature_sums(slab, (index * plan_.parts) + part), sum, pixels);
      }
      store_rows(sum.from(pixels.begin), slab.within(gradients_.features, pixels.begin),
                 {pixels.size(), slab.channels.size()});
    });
  }

  void add_up_slabs(size_t kind) const {
    const int64_t sharing = plan_.slabs_sharing(kind);
    for_each_run(plan_, job_, plan_.slabs() / sharing, problem_.samples,
                 [&](int64_t index, Range samples) {
                   const Slab first(plan_, index * sharing);
                   const Matrix sum = parameter_sums(kind, first.index);
                   for (int64_t i = 1; i < sharing; ++i)
                     add(parameter_sums(kind, first.index + i), sum, samples);
                   copy_matrix(sum.from(samples.begin),
                               gradients_.parameters[kind][first.image].from(samples.begin),
                               {samples.size(), problem_.parameters[kind].count});
                 });
  }

  const SamplingPlan& plan_;
  const SamplingProblem& problem_;
  const Job& job_;
  const Sampler<Real>& sampler_;
  const SamplingGradients& gradients_;
  const TileWalk<Real> walk_;
  const RowKernels<Real> kernels_ = row_kernels<Real>();
};

}  // namespace

template <class Real>
void run_sampling_backward(const SamplingPlan& plan, const Job& job, const Sampler<Real>& sampler,
                           const ConstImages& features, const SamplingGradients& gradients) {
  if (!plan.problem.feature_grad && plan.problem.parameter_grads() == 0) return;
  BackwardPass<Real>(plan, job, sampler, features, gradients).run();
}

template void run_sampling_backward(const SamplingPlan&, const Job&, const Sampler<float>&,
                                    const ConstImages&, const SamplingGradients&);
template void run_sampling_backward(const SamplingPlan&, const Job&, const Sampler<double>&,
                                    const ConstImages&, const SamplingGradients&);

}  // namespace bevops

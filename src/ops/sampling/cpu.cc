#include "ops/sampling/cpu.h"

#include <algorithm>
#include <span>

#include "cpu/clear.h"

namespace bevops {
namespace {

// Passes over whole slabs are shared out in runs of this many rows.
constexpr int64_t kRowsPerRun = 2048;

struct Slab {
  Slab(const SamplingPlan& plan, int64_t index)
      : index(index),
        image(index / plan.blocks),
        channels(plan.block(index)),
        width(padded_width(channels.size())) {}

  template <class Byte>
  BasicMatrix<Byte> within(const BasicImages<Byte>& images, int64_t row = 0) const {
    return images[image].from(row, channels.begin);
  }

  int64_t index;
  int64_t image;
  Range channels;
  int64_t width;
};

template <class Real, class Byte>
Rows<Real> rows_of(BasicMatrix<Byte> matrix) {
  return {reinterpret_cast<Real*>(matrix.data), matrix.row_stride};
}

// Calls work(item, rows) for runs that cover `rows` rows of each item.
template <class Work>
void for_each_run(const SamplingPlan& plan, const Job& job, int64_t items, int64_t rows,
                  Work work) {
  const int64_t runs = ceil_div(rows, kRowsPerRun);
  const Split split = split_between(plan.pass_workers, items * runs);
  job.for_each_task(split, [&](int64_t /*worker*/, int64_t task) {
    work(task / runs, piece(task % runs, kRowsPerRun, rows));
  });
}

// Lists the rows of the taps that are not outside, and returns how many. `places`, which is laid
// out like the taps, gets each one's place in the list.
template <class Real>
int64_t pick_rows(const Taps<Real>& taps, int64_t* picks, RowIndex<Real>* places = nullptr) {
  int64_t picked = 0;
  for (int64_t s = 0; s < taps.samples; ++s) {
    for (int64_t t = 0; t < taps.count(s); ++t) {
      const int64_t tap = taps.first(s) + (t * taps.tap_stride);
      const bool inside = taps.row[tap] != kOutside;
      picks[picked] = taps.row[tap];
      if (places != nullptr) places[tap] = static_cast<RowIndex<Real>>(inside ? picked : kOutside);
      picked += inside ? 1 : 0;
    }
  }
  return picked;
}

// What the forward and backward passes share: walking tiles, and finding the features' rows.
template <class Real>
class TileWalk {
 public:
  TileWalk(const SamplingPlan& plan, const Job& job, const Sampler<Real>& sampler,
           const ConstImages& features)
      : plan_(plan), job_(job), sampler_(sampler), features_(features) {
    if (plan.access != SlabAccess::kShared) return;
    for_each_run(plan, job, plan.slabs(), plan.problem.pixels,
                 [&](int64_t index, Range pixels) { pack(Slab(plan, index), pixels, index); });
    for (int64_t index = 0; index < plan.slabs(); ++index) fill_outside(Slab(plan, index), index);
  }

  // Once for each task, before source().
  void prepare_source(int64_t worker, const Slab& slab) const {
    if (plan_.access != SlabAccess::kShared) fill_outside(slab, worker);
    if (plan_.access == SlabAccess::kPacked) pack(slab, {0, plan_.problem.pixels}, worker);
  }

  // Calls visit(tile, taps) for each tile of a task.
  template <class Visit>
  void for_each_tile(int64_t worker, const Slab& slab, int64_t part, Visit visit) const {
    SampleTile<Real> tile{
        .image = slab.image,
        .locations = job_.at<std::byte>(plan_.locations, worker),
        .tap_rows = job_.at<RowIndex<Real>>(plan_.tap_rows, worker),
        .tap_weights = job_.at<Real>(plan_.tap_weights, worker),
        .tap_products = job_.at<Real>(plan_.tap_products, worker),
        .parameter_grads = job_.at<Real>(plan_.parameter_grads, worker),
    };
    const Range samples = plan_.samples_of(part);
    for (int64_t first = samples.begin; first < samples.end; first += plan_.tile_samples) {
      tile.samples = {first, std::min(first + plan_.tile_samples, samples.end)};
      const Taps<Real> taps = sampler_.find_taps(tile);
      sampler_.expect(slab.image, following(tile.samples));
      visit(tile, taps);
    }
  }

  Range following(Range tile) const {
    return {tile.end, std::min(tile.end + plan_.tile_samples, plan_.problem.samples)};
  }

  // The rows that `taps` refers to. If they are fetched, `taps` is renumbered to match.
  Rows<const Real> source(int64_t worker, const Slab& slab, Taps<Real>& taps) const {
    Real* outside = outside_row(plan_.access == SlabAccess::kShared ? slab.index : worker);
    if (plan_.access == SlabAccess::kInPlace) {
      const auto rows = rows_of<const Real>(slab.within(features_));
      return {rows.first, rows.pitch, outside};
    }
    if (plan_.access == SlabAccess::kFetched) fetch(worker, slab, taps);
    return {outside + slab.width, slab.width, outside};
  }

 private:
  Real* outside_row(int64_t copy) const { return job_.at<Real>(plan_.slab, copy); }

  Matrix copied_rows(const Slab& slab, int64_t copy) const {
    return matrix_of(outside_row(copy) + slab.width, slab.width);
  }

  void fill_outside(const Slab& slab, int64_t copy) const {
    std::fill_n(outside_row(copy), slab.width, sampler_.outside_value());
  }

  void pack(const Slab& slab, Range pixels, int64_t copy) const {
    load_rows(slab.within(features_, pixels.begin), copied_rows(slab, copy).from(pixels.begin),
              {pixels.size(), slab.channels.size()});
  }

  void fetch(int64_t worker, const Slab& slab, Taps<Real>& taps) const {
    auto* const picks = job_.at<int64_t>(plan_.picks, worker);
    auto* const local_rows = job_.at<RowIndex<Real>>(plan_.local_rows, worker);
    const int64_t picked = pick_rows(taps, picks, local_rows);
    load_picked_rows(slab.within(features_), picks, copied_rows(slab, worker),
                     {picked, slab.channels.size()});
    taps.row = local_rows;
  }

  const SamplingPlan& plan_;
  const Job& job_;
  const Sampler<Real>& sampler_;
  const ConstImages& features_;
};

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
    walk_.prepare_source(worker, slab);
    walk_.for_each_tile(worker, slab, task % plan_.parts, [&](const auto& tile, Taps<Real> taps) {
      const Rows<const Real> grad = output_grad(worker, slab, tile.samples);
      if (problem_.feature_grad) kernels_.scatter(taps, grad, slab.width, rows_of<Real>(sums));
      const Range next = walk_.following(tile.samples);
      prefetch_matrix(slab.within(gradients_.output, next.begin),
                      {next.size(), slab.channels.size()});
      if (problem_.parameter_grads() == 0) return;
      const Rows<const Real> source = walk_.source(worker, slab, taps);
      kernels_.dot(taps, grad, source, slab.width, tile.tap_products);
      store_parameter_grads(slab, tile);
    });
    if (problem_.feature_grad && plan_.parts == 1) store_sums(worker, slab, sums);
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
        std::fill_n(rows_of<Real>(sums.from(row)).first, slab.width, Real{0});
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

  Rows<const Real> output_grad(int64_t worker, const Slab& slab, Range samples) const {
    const ConstMatrix given = slab.within(gradients_.output, samples.begin);
    if (plan_.sample_values_in_place) return rows_of<const Real>(given);
    const Matrix scratch = matrix_of(job_.at<Real>(plan_.sample_values, worker), slab.width);
    load_rows(given, scratch, {samples.size(), slab.channels.size()});
    return rows_of<const Real>(scratch);
  }

  void add(Matrix addend, Matrix sum, Range rows) const {
    kernels_.add(rows_of<Real>(addend.from(rows.begin)).first, rows.size() * sum.row_stride,
                 rows_of<Real>(sum.from(rows.begin)).first);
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
void run_sampling(const SamplingPlan& plan, const Job& job, const Sampler<Real>& sampler,
                  const ConstImages& features, const Images& output) {
  const RowKernels<Real> kernels = row_kernels<Real>();
  const TileWalk<Real> walk(plan, job, sampler, features);
  const int64_t parts = plan.parts;
  job.for_each_task(plan.split, [&](int64_t worker, int64_t task) {
    const int64_t round = task / plan.slabs_in_turn;
    const Slab slab(plan, (round / parts * plan.slabs_in_turn) + (task % plan.slabs_in_turn));
    walk.prepare_source(worker, slab);
    walk.for_each_tile(worker, slab, round % parts, [&](const auto& tile, Taps<Real> taps) {
      const Rows<const Real> source = walk.source(worker, slab, taps);
      const Matrix to = slab.within(output, tile.samples.begin);
      if (plan.sample_values_in_place) {
        return kernels.gather(taps, source, slab.channels.size(), rows_of<Real>(to));
      }
      const Matrix sums = matrix_of(job.at<Real>(plan.sample_values, worker), slab.width);
      // The caller's rows have no padding to read.
      const int64_t width = plan.access == SlabAccess::kInPlace ? slab.channels.size() : slab.width;
      kernels.gather(taps, source, width, rows_of<Real>(sums));
      store_rows(sums, to, {tile.samples.size(), slab.channels.size()});
    });
  });
}

template <class Real>
void run_sampling_backward(const SamplingPlan& plan, const Job& job, const Sampler<Real>& sampler,
                           const ConstImages& features, const SamplingGradients& gradients) {
  if (!plan.problem.feature_grad && plan.problem.parameter_grads() == 0) return;
  BackwardPass<Real>(plan, job, sampler, features, gradients).run();
}

template void run_sampling(const SamplingPlan&, const Job&, const Sampler<float>&,
                           const ConstImages&, const Images&);
template void run_sampling(const SamplingPlan&, const Job&, const Sampler<double>&,
                           const ConstImages&, const Images&);
template void run_sampling_backward(const SamplingPlan&, const Job&, const Sampler<float>&,
                                    const ConstImages&, const SamplingGradients&);
template void run_sampling_backward(const SamplingPlan&, const Job&, const Sampler<double>&,
                                    const ConstImages&, const SamplingGradients&);

}  // namespace bevops

// bev_pool on the CPU. Once the entries are grouped, they are ragged taps for the kernels of cpu/.

#include "core/views/dispatch.h"
#include "cpu/crowded_rows.h"
#include "cpu/joined_matrix.h"
#include "cpu/long_sums.h"
#include "cpu/rows.h"
#include "cpu/tap_stretches.h"
#include "ops/segments/bev_pool/cpu_plan.h"

namespace bevops::pooling {
namespace {

// A [B,N,H,W,C] array, as a matrix of pixels by channels for each camera.
Images cameras_of(const Array& array) {
  const ArraySpec& spec = array.spec;
  return BasicImages{matrix_of(array, merged_stride(spec, 2, 3), spec.strides[4]), spec.strides[0],
                     spec.shape[1], spec.strides[1]};
}

struct Tile {
  Tile(const PoolPlan& plan, int64_t task, int64_t image_rows)
      : image(task / ceil_div(image_rows, plan.tile_rows)),
        rows(piece(task % ceil_div(image_rows, plan.tile_rows), plan.tile_rows, image_rows)),
        first((image * image_rows) + rows.begin),
        extent{rows.size(), plan.sizes.channels} {}

  template <class Byte>
  BasicMatrix<Byte> within(const BasicImages<Byte>& images) const {
    return images[image].from(rows.begin);
  }

  int64_t image;
  Range rows;
  int64_t first;  // numbered through all images
  Extent extent;
};

template <class Real>
class Pass {
 public:
  Pass(const PoolPlan& plan, const Job& job, const Entries& entries, const Ranks& keys,
       const Ranks& sources)
      : terms(plan.terms, job, entries, keys, sources), plan_(plan), job_(job) {}

  void read_from(const ArrayView& array) {
    if (plan_.distinct_rows) renumber_rows(*plan_.distinct_rows);
    if (plan_.access == SourceAccess::kInPlace) {
      source_ = matrix_of(array, plan_.sizes.channels, 1);
      return;
    }
    source_ = copied_rows(0);
    const JoinedAxes axes(plan_.source_spec, 0, 3);
    const ConstMatrix given = matrix_of(array, axes.run_stride(), plan_.source_spec.strides[4]);
    job_.for_each_task(plan_.packing, [&](int64_t worker, int64_t task) {
      if (plan_.access == SourceAccess::kFetched) return fetch(worker, task, given, axes);
      const Tile tile(plan_, task, axes.run_length());
      load_rows(given.advanced(axes.offset(tile.first)), copied_rows(tile.first), tile.extent);
    });
  }

  // Each row of the tile becomes the weighted sum of its entries' sources.
  void sum(int64_t worker, const Tile& tile, Matrix to) const {
    if (is_empty(tile) && to.row_stride == 1)
      return clear_matrix(to.transposed(), {tile.extent.columns, tile.extent.rows});
    if (is_empty(tile) && to.column_stride == 1) return clear_matrix(to, tile.extent);
    Real* const sums = job_.at<Real>(plan_.tile_scratch, worker);
    const int64_t channels = plan_.sizes.channels;
    const bool in_registers = has_long_sums(source_.dtype, plan_.sizes.real, channels);
    gather_in_stretches(taps_of(tile), channels, {sums, plan_.width},
                        [&](const Taps<Real>& taps, Rows<Real> rows) {
                          if (in_registers) return gather_long_sums(taps, source_, channels, rows);
                          kernels_.gather(taps, real_source(), plan_.width, rows);
                        });
    store_rows(matrix_of(sums, plan_.width), to, tile.extent);
  }

  // Each entry's weight becomes the product of its source and its row of `values`.
  void multiply(int64_t worker, const Tile& tile, ConstMatrix values,
                const JoinedAxes& axes) const {
    if (is_empty(tile)) return;
    Real* const rows = job_.at<Real>(plan_.tile_scratch, worker);
    load_joined_rows(values, axes, {tile.first, tile.first + tile.rows.size()},
                     matrix_of(rows, plan_.width), plan_.sizes.channels);
    const auto dot = [&](const Taps<Real>& taps, int64_t first) {
      kernels_.dot(taps, {rows + (first * plan_.width), plan_.width}, real_source(), plan_.width,
                   terms.weights);
    };
    const Taps<Real> all = taps_of(tile);
    for_short_and_long_samples(
        all, [&](Range samples) { dot(all.part(samples), samples.begin); },
        [&](int64_t sample) {
          for_each_tap_stretch(all, sample, [&](const Taps<Real>& taps) { dot(taps, sample); });
        });
  }

  const Terms<Real> terms;

 private:
  bool is_empty(const Tile& tile) const {
    return terms.groups.starts[tile.first] == terms.groups.starts[tile.first + tile.rows.size()];
  }

  Rows<const Real> real_source() const {
    return {reinterpret_cast<const Real*>(source_.data), source_.row_stride};
  }

  Matrix copied_rows(int64_t first) const {
    return matrix_of(job_.at<Real>(plan_.source), plan_.width).from(first);
  }

  void renumber_rows(const JoinedAxes& distinct) const {
    job_.for_each_part(plan_.terms.groups.parts, plan_.sizes.entries,
                       [&](int64_t /*part*/, Range range) {
                         for_each_index(range, [distinct, rows = terms.rows](int64_t i) {
                           rows[i] = static_cast<RowIndex<Real>>(distinct.offset(rows[i]));
                         });
                       });
  }

  // Gives each entry of a run its own copy of its source.
  void fetch(int64_t worker, int64_t run, ConstMatrix given, const JoinedAxes& axes) const {
    const Range entries = piece(run, plan_.tile_rows, plan_.sizes.entries);
    auto* const picks = job_.at<int64_t>(plan_.picks, worker);
    for (int64_t i = entries.begin; i < entries.end; ++i)
      picks[i - entries.begin] = std::exchange(terms.rows[i], static_cast<RowIndex<Real>>(i));
    load_picked_joined_rows(given, axes, picks, copied_rows(entries.begin),
                            {entries.size(), plan_.sizes.channels});
  }

  Taps<Real> taps_of(const Tile& tile) const {
    return Taps<Real>::ragged(terms.rows, terms.weights, terms.groups.starts + tile.first,
                              tile.rows.size());
  }

  const PoolPlan& plan_;
  const Job& job_;
  const RowKernels<Real> kernels_ = row_kernels<Real>();
  ConstMatrix source_;
};

int64_t pixels_of(const ArraySpec& features) { return features.shape[2] * features.shape[3]; }

void forward(const PoolPlan& plan, Job& job) {
  const Entries entries(job, plan.sizes);
  const ArrayView& features = job.input(form(job.call).features);
  const Images grids = grids_of(job.outputs[0], job.outputs[0].spec);
  with_real_type(plan.sizes.real, [&]<class Real>() {
    Pass<Real> pass(plan, job, entries, entries.cells, entries.rows);
    if (job.call.options<BevPoolOptions>().sorted && !pass.terms.groups.came_sorted) {
      fail(job.call.schema().name, "ranks_bev must never fall since sorted is set, but it does");
    }
    pass.read_from(features);
    job.for_each_task(plan.split, [&](int64_t worker, int64_t task) {
      const Tile tile(plan, task, plan.sizes.grid_cells);
      pass.sum(worker, tile, tile.within(grids));
    });
  });
}

// On one thread, since entries may share a depth.
template <class Real>
void add_up_depths(const Pass<Real>& pass, int64_t entries, const Array& output) {
  with_real_type(output.spec.dtype, [&]<class T>() {
    T* const sums = output.as<T>();
    std::fill_n(sums, output.spec.elements(), T{0});
    const int64_t* const depths = pass.terms.depths;
    const Real* const products = pass.terms.weights;
    CrowdedRows<T> crowded({sums, 1}, {output.spec.elements(), 1}, entries);
    crowded.add(
        entries,
        [=](Range range) {
          for_each_index(range, [=](int64_t i) { sums[depths[i]] += static_cast<T>(products[i]); });
        },
        [=](int64_t i, auto visit) { visit(depths[i]); });
    crowded.finish();
  });
}

void backward(const PoolPlan& plan, Job& job) {
  const auto& options = job.call.options<BevPoolOptions>();
  const Entries entries(job, plan.sizes);
  const ArrayView& grad = job.input(form(job.call).grad);
  const ArrayView& features = job.input(form(job.call).features);
  const Array& feature_grads = job.outputs[1];
  with_real_type(plan.sizes.real, [&]<class Real>() {
    Pass<Real> pass(plan, job, entries, entries.rows, entries.cells);
    pass.read_from(grad);
    const JoinedAxes pixels(features, 0, 3);
    const ConstMatrix values = matrix_of(features, pixels.run_stride(), features.strides[4]);
    job.for_each_task(plan.split, [&](int64_t worker, int64_t task) {
      const Tile tile(plan, task, pixels_of(features));
      if (options.features_grad) pass.sum(worker, tile, tile.within(cameras_of(feature_grads)));
      if (options.depth_grad) pass.multiply(worker, tile, values, pixels);
    });
    if (options.depth_grad) add_up_depths(pass, plan.sizes.entries, job.outputs[0]);
  });
}

}  // namespace

Backend cpu_forward() { return make_backend<PoolPlan, plan_forward, forward>(); }
Backend cpu_backward() { return make_backend<PoolPlan, plan_backward, backward>(); }

}  // namespace bevops::pooling

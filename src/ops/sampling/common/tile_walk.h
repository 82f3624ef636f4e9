// What the forward and backward passes of a SamplingPlan share.
#pragma once

#include <algorithm>

#include "core/runtime/interruption.h"
#include "cpu/joined_matrix.h"
#include "ops/sampling/common/cpu.h"

namespace bevops::sampling {

// Passes over whole slabs are shared out in runs of this many rows.
inline constexpr int64_t kRowsPerRun = 2048;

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
Rows<Real> typed_rows(BasicMatrix<Byte> matrix) {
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
  const RowIndex<Real>* const rows = taps.row;
  taps.for_each_run([&](Range run) {
    for (int64_t tap = run.begin; tap < run.end; ++tap) {
      const int64_t row = rows[tap];
      const int64_t outside = row >> 63;  // all ones is kOutside
      picks[picked] = row;
      if (places != nullptr) places[tap] = static_cast<RowIndex<Real>>(picked | outside);
      picked += 1 + outside;
    }
  });
  return picked;
}

// Walks the tiles of a task, and finds the rows of features that each reads.
template <class Real>
class TileWalk {
 public:
  TileWalk(const SamplingPlan& plan, const Job& job, const Sampler<Real>& sampler,
           const ConstImages& features)
      : plan_(plan), job_(job), sampler_(sampler), features_(features) {
    if (plan.access != SlabAccess::kShared) return;
    const int64_t copies = plan.distinct_slabs();
    for_each_run(plan, job, copies, plan.problem.pixels,
                 [&](int64_t copy, Range pixels) { pack(slab_in(copy), pixels, copy); });
    for (int64_t copy = 0; copy < copies; ++copy) fill_outside(slab_in(copy), copy);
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
      if (first > samples.begin) checkpoint();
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
    Real* outside =
        outside_row(plan_.access == SlabAccess::kShared ? shared_copy_of(slab) : worker);
    if (plan_.access == SlabAccess::kInPlace) {
      const auto rows = typed_rows<const Real>(slab.within(features_));
      return {rows.first, rows.pitch, outside, plan_.cold_in_place};
    }
    if (plan_.access == SlabAccess::kFetched) fetch(worker, slab, taps);
    return {outside + slab.width, slab.width, outside};
  }

 private:
  int64_t shared_copy_of(const Slab& slab) const {
    if (!plan_.problem.same_in_batch && !plan_.problem.same_when_adjacent) return slab.index;
    return (plan_.problem.distinct_of(slab.image) * plan_.blocks) + (slab.index % plan_.blocks);
  }
  Slab slab_in(int64_t shared_copy) const {
    const int64_t image = plan_.problem.first_image_of(shared_copy / plan_.blocks);
    return {plan_, (image * plan_.blocks) + (shared_copy % plan_.blocks)};
  }

  Real* outside_row(int64_t copy) const { return job_.at<Real>(plan_.slab, copy); }

  Matrix copied_rows(const Slab& slab, int64_t copy) const {
    return matrix_of(outside_row(copy) + slab.width, slab.width);
  }

  void fill_outside(const Slab& slab, int64_t copy) const {
    std::fill_n(outside_row(copy), slab.width, sampler_.outside_value());
  }

  void pack(const Slab& slab, Range pixels, int64_t copy) const {
    for_each_stretch(pixels, [&](Range stretch) {
      load_joined_rows(slab.within(features_), plan_.problem.features.rows, stretch,
                       copied_rows(slab, copy).from(stretch.begin), slab.channels.size());
    });
  }

  void fetch(int64_t worker, const Slab& slab, Taps<Real>& taps) const {
    auto* const picks = job_.at<int64_t>(plan_.picks, worker);
    auto* const local_rows = job_.at<RowIndex<Real>>(plan_.local_rows, worker);
    const int64_t picked = pick_rows(taps, picks, local_rows);
    load_picked_joined_rows(slab.within(features_), plan_.problem.features.rows, picks,
                            copied_rows(slab, worker), {picked, slab.channels.size()});
    taps.row = local_rows;
  }

  const SamplingPlan& plan_;
  const Job& job_;
  const Sampler<Real>& sampler_;
  const ConstImages& features_;
};

}  // namespace bevops::sampling

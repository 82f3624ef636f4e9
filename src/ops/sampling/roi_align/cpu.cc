// RoIAlign and its backward on the CPU, on the sampling engine's row kernels.
#include <span>

#include "cpu/crowded_rows.h"
#include "cpu/vector_backend.h"
#include "ops/sampling/common/tile_walk.h"
#include "ops/sampling/roi_align/cpu_plan.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/sampling/roi_align/cpu.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "ops/sampling/roi_align/taps-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {
namespace {

using namespace roi;
using sampling::typed_rows;

// Copying a whole slab costs about as much as fetching this share of its pixels singly.
constexpr double kPackingCost = 0.25;

// Reads the boxes, and returns where each image's begin in their order.
template <class Real>
const int64_t* read_boxes(const RoiPlan& plan, const Job& job) {
  constexpr int64_t kRowsPerPass = 64;
  const RoiProblem& problem = plan.problem;
  const ConstMatrix given = rows_of(job.input(form(job.call).boxes));
  int64_t* const images = job.at(plan.images);
  Real rows[kRowsPerPass][kMostBoxColumns] = {};
  for (int64_t first = 0; first < problem.boxes; first += kRowsPerPass) {
    checkpoint();
    const int64_t count = std::min(kRowsPerPass, problem.boxes - first);
    bevops::copy_matrix(given.from(first), matrix_of(&rows[0][0], kMostBoxColumns),
                        {count, problem.box_columns()});
    for (int64_t i = 0; i < count; ++i) {
      images[first + i] = static_cast<int64_t>(rows[i][0]);
      job.at<BoxGrid<Real>>(plan.grids)[first + i] = {problem, rows[i]};
    }
  }
  return group_by<int32_t>(
             plan.by_image, job, IndexVector(ArrayView(images, {problem.boxes})),
             [images](int64_t box) { return images[box]; },
             [order = job.at(plan.order)](Range range, auto place_of) {
               for_each_index(range, [=](int64_t box) { order[place_of(box)] = box; });
             })
      .starts;
}

template <class Real>
class SlabTask {
 public:
  SlabTask(const RoiPlan& plan, const Job& job, const int64_t* starts, int64_t worker, int64_t task)
      : plan_(plan),
        job_(job),
        worker_(worker),
        image_(task / plan.parts / plan.blocks),
        channels_(plan.block(task / plan.parts % plan.blocks)),
        width_(padded_width(channels_.size())),
        grids_(job.at<BoxGrid<Real>>(plan.grids)),
        slab_(job.at<Real>(plan.slab, worker)),
        values_(matrix_of(job.at<Real>(plan.bin_values, worker), width_)),
        taps_(plan, job, worker) {
    const Range part =
        Split{starts[image_ + 1] - starts[image_], plan.parts}.range(task % plan.parts);
    boxes_ = {job.at(plan.order) + starts[image_] + part.begin, static_cast<size_t>(part.size())};
  }

  void forward() {
    if (boxes_.empty()) return;
    const ArrayView& input = job_.input(form(job_.call).input);
    features_ = images_of(input, input)[image_].from(0, channels_.begin);
    fetches_ =
        !plan_.in_place && most_taps() < kPackingCost * approximate_product(plan_.problem.pixels());
    std::fill_n(fetches_ ? job_.at<Real>(plan_.fetched, worker_) : slab_, width_, Real{0});
    if (!plan_.in_place && !fetches_) pack_slab();

    const Images output = images_of(job_.outputs[0], job_.outputs[0].spec);
    const bool direct = plan_.in_place && output.first.column_stride == 1;
    std::optional<DoubleTotals> totals;
    for (const int64_t box : boxes_) {
      checkpoint();
      const Matrix to = output[box].from(0, channels_.begin);
      taps_.for_each_batch(
          grids_[box],
          [&](Range bins, const Taps<Real>& taps) {
            gather(taps, direct ? to.from(bins.begin) : values_);
            if (!direct)
              bevops::store_rows(values_, to.from(bins.begin), {bins.size(), channels_.size()});
          },
          [&](int64_t bin, const Taps<Real>& taps, bool is_last) {
            if (!totals) totals.emplace(width_);
            gather(taps, values_);
            if (!is_last) return totals->carry(typed_rows<Real>(values_).first);
            totals->finish(typed_rows<Real>(values_).first);
            bevops::store_rows(values_, to.from(bin), {1, channels_.size()});
          });
    }
  }

  void backward() {
    const Matrix output =
        images_of(job_.outputs[0], job_.outputs[0].spec)[image_].from(0, channels_.begin);
    const Matrix sums = plan_.in_place ? output : matrix_of(slab_ + width_, width_);
    const int64_t pixels = plan_.problem.pixels();
    for_each_stretch({0, pixels}, [&](Range rows) {
      clear_matrix(sums.from(rows.begin), {rows.size(), width_});
    });
    const Rows<Real> target = typed_rows<Real>(sums);
    CrowdedRows<Real> crowded(target, {pixels, width_},
                              static_cast<int64_t>(std::min(most_taps(), 1e15)));
    const ArrayView& grad = job_.input(form(job_.call).grad);
    for (const int64_t box : boxes_) {
      checkpoint();
      const auto scatter = [&](Range bins, const Taps<Real>& taps) {
        bevops::load_rows(images_of(grad, grad)[box].from(bins.begin, channels_.begin), values_,
                          {bins.size(), channels_.size()});
        crowded.add(
            bins.size(),
            [&](Range part) {
              kernels_.scatter(taps.part(part),
                               typed_rows<const Real>(ConstMatrix(values_)).from(part.begin),
                               width_, target);
            },
            [&](int64_t bin, auto visit) {
              std::for_each_n(taps.row + taps.first(bin), taps.count(bin), visit);
            });
      };
      taps_.for_each_batch(grids_[box], scatter, [&](int64_t bin, const Taps<Real>& taps, bool) {
        scatter({bin, bin + 1}, taps);
      });
    }
    crowded.finish();
    if (plan_.in_place) return;
    for_each_stretch({0, pixels}, [&](Range rows) {
      bevops::store_rows(sums.from(rows.begin), output.from(rows.begin),
                         {rows.size(), channels_.size()});
    });
  }

 private:
  double most_taps() const {
    double points = 0;
    for (const int64_t box : boxes_) points += static_cast<double>(grids_[box].points_per_bin());
    return approximate_product(points, plan_.problem.all_bins(), kTapsPerPoint);
  }

  void pack_slab() const {
    for_each_stretch({0, plan_.problem.pixels()}, [&](Range pixels) {
      load_joined_rows(features_, plan_.pixels, pixels,
                       matrix_of(slab_ + width_, width_).from(pixels.begin), channels_.size());
    });
  }

  void gather(const Taps<Real>& taps, Matrix sums) const {
    Rows<const Real> source{slab_ + width_, width_, slab_};
    if (plan_.in_place) {
      source = {reinterpret_cast<const Real*>(features_.data), features_.row_stride, slab_};
    } else if (fetches_) {
      auto* const fetched = job_.at<Real>(plan_.fetched, worker_);
      int64_t* const picks = job_.at(plan_.picks, worker_);
      const int64_t count = sampling::pick_rows(taps, picks, taps_.rows());
      load_picked_joined_rows(features_, plan_.pixels, picks, matrix_of(fetched + width_, width_),
                              {count, channels_.size()});
      source = {fetched + width_, width_, fetched};
    }
    kernels_.gather(taps, source, width_, typed_rows<Real>(sums));
  }

  const RoiPlan& plan_;
  const Job& job_;
  int64_t worker_;
  int64_t image_;
  Range channels_;
  int64_t width_;
  const BoxGrid<Real>* grids_;
  Real* slab_;
  Matrix values_;
  BoxTaps<Real> taps_;
  std::span<const int64_t> boxes_;
  ConstMatrix features_;
  bool fetches_ = false;
  RowKernels<Real> kernels_ = row_kernels<Real>();
};

void run(const RoiPlan& plan, const Job& job) {
  with_real_type(plan.problem.real, [&]<class Real>() {
    const int64_t* const starts = read_boxes<Real>(plan, job);
    job.for_each_task(plan.split, [&](int64_t worker, int64_t task) {
      SlabTask<Real> own(plan, job, starts, worker, task);
      if (form(job.call).grad >= 0) return own.backward();
      own.forward();
    });
  });
}

}  // namespace
}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bevops {

BEVOPS_VECTOR_BACKEND(roi::cpu, roi::RoiPlan, roi::plan_on_cpu, run)

}  // namespace bevops
#endif

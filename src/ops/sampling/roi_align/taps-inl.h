// Lists the taps of a box's bins on the CPU.
#if defined(BEVOPS_OPS_SAMPLING_ROI_ALIGN_TAPS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BEVOPS_OPS_SAMPLING_ROI_ALIGN_TAPS_INL_H
#undef BEVOPS_OPS_SAMPLING_ROI_ALIGN_TAPS_INL_H
#else
#define BEVOPS_OPS_SAMPLING_ROI_ALIGN_TAPS_INL_H
#endif

#include <array>

#include "cpu/lanes.h"
#include "cpu/simd-inl.h"
#include "cpu/tap_stretches.h"
#include "ops/sampling/common/interpolation.h"
#include "ops/sampling/roi_align/cpu_plan.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {

#include "ops/sampling/roi_align/point.inc"

// An upright box's weights are products of a line's and a column's. So each side first adds up what
// its samples give to each pixel, which leaves about a quarter of the taps.
template <class Real>
class BoxTaps {
  using D = hn::ScalableTag<Real>;
  using DI = hn::RebindToSigned<D>;
  using V = hn::Vec<D>;
  using Index = RowIndex<Real>;

 public:
  BoxTaps(const roi::RoiPlan& plan, const Job& job, int64_t worker)
      : problem_(plan.problem),
        rows_(job.at<Index>(plan.tap_rows, worker)),
        weights_(job.at<Real>(plan.tap_weights, worker)),
        points_(job.at<Real>(plan.points, worker)) {
    for (const int axis : {roi::kY, roi::kX}) {
      const auto& own = plan.axes[axis];
      sides_[axis] = {job.at<Real>(own.positions, worker), job.at<Index>(own.pixels, worker),
                      job.at<Real>(own.weights, worker), job.at(own.starts, worker)};
    }
  }

  // Calls whole(bins, taps) for batches of bins. If they have too many taps for that, it calls
  // stretch(bin, taps, is_last) for stretches of each. The taps may be overwritten.
  template <class Whole, class Stretch>
  void for_each_batch(const roi::BoxGrid<Real>& box, Whole whole, Stretch stretch) {
    const int64_t most = prepare(box);
    const int64_t bins = problem_.all_bins();
    if (most <= kTapsPerStretch) {
      const int64_t step =
          std::min(roi::RoiPlan::kBatchBins, roi::RoiPlan::kBatchTaps / std::max<int64_t>(most, 1));
      for (int64_t first = 0; first < bins; first += step) {
        checkpoint_before(bins - first);
        const Range batch{first, std::min(first + step, bins)};
        whole(batch, list(batch, {0, most}));
      }
      return;
    }
    for (int64_t bin = 0; bin < bins; ++bin) {
      const int64_t count = taps_in(bin / problem_.bins[roi::kX], bin % problem_.bins[roi::kX]);
      for (int64_t first = 0; first == 0 || first < count; first += kTapsPerStretch) {
        checkpoint();
        stretch(bin, list({bin, bin + 1}, {first, first + kTapsPerStretch}),
                first + kTapsPerStretch >= count);
      }
    }
  }

  Index* rows() const { return rows_; }

 private:
  struct Side {
    int64_t size(int64_t bin) const { return starts[bin + 1] - starts[bin]; }

    Real* positions;  // a window for each bin
    // Of an upright box: each bin's distinct pixels, from its start.
    Index* pixels;
    Real* weights;
    int64_t* starts;
  };

  // Returns the most taps that a bin has.
  int64_t prepare(const roi::BoxGrid<Real>& box) {
    box_ = &box;
    separable_ = !problem_.rotated && box.is_finite();
    int64_t most = 1;
    for (const int axis : {roi::kY, roi::kX}) {
      const roi::GridAxis<Real> side = box.axes[axis];
      Real* position = sides_[axis].positions;
      for (int64_t bin = 0; bin < problem_.bins[axis]; ++bin) {
        const Real first = side.first_in_window(bin);
        for (int64_t i = 0; i < side.window; ++i)
          *position++ = side.position(bin, first + static_cast<Real>(i));
      }
      std::fill_n(position, kMaxLanes, 0);
      most *= separable_ ? merge_side(axis) : 2 * side.window;
    }
    return most;
  }

  // Returns the most pixels that a bin has.
  int64_t merge_side(int axis) const {
    const Side side = sides_[axis];
    const int64_t window = box_->axes[axis].window;
    // Pixels must rise, so an inside-out box is read backwards.
    const bool falls = box_->axes[axis].bin_size < 0;
    const hn::CappedTag<Real, 1> d;
    const auto size = hn::Set(d, static_cast<Real>(problem_.size[axis]));
    int64_t end = 0;
    int64_t most = 0;
    for (int64_t bin = 0; bin < problem_.bins[axis]; ++bin) {
      const int64_t start = side.starts[bin] = end;
      for (int64_t i = 0; i < window; ++i) {
        const EdgeTaps taps(
            hn::Set(d, side.positions[(bin * window) + (falls ? window - 1 - i : i)]), size);
        for (int j = 0; j < 2 && hn::GetLane(taps.pixel[0]) >= 0; ++j) {
          const auto pixel = static_cast<Index>(hn::GetLane(taps.pixel[j]));
          // The pixels of the sample before are the last two.
          const int64_t behind = end > start ? side.pixels[end - 1] - pixel : -1;
          if (behind >= 0) {
            side.weights[end - 1 - behind] += hn::GetLane(taps.weight[j]);
          } else {
            side.pixels[end] = pixel;
            side.weights[end++] = hn::GetLane(taps.weight[j]);
          }
        }
      }
      most = std::max(most, end - start);
    }
    side.starts[problem_.bins[axis]] = end;
    return most;
  }

  int64_t taps_in(int64_t bin_y, int64_t bin_x) const {
    return separable_ ? sides_[roi::kY].size(bin_y) * sides_[roi::kX].size(bin_x)
                      : kTapsPerPoint * box_->points_per_bin();
  }

  // Those of each bin's taps that are `wanted`.
  HWY_NOINLINE HWY_FLATTEN Taps<Real> list(Range bins, Range wanted) {
    int64_t y = bins.begin / problem_.bins[roi::kX];
    int64_t x = bins.begin % problem_.bins[roi::kX];
    int64_t end = 0;
    for (int64_t i = 0; i < bins.size(); ++i) {
      starts_[i] = end;
      const Range own{wanted.begin, std::min(wanted.end, taps_in(y, x))};
      if (separable_) {
        list_products(y, x, own, end);
      } else {
        list_points(y, x, {own.begin / kTapsPerPoint, own.end / kTapsPerPoint},
                    end / kTapsPerPoint);
      }
      end += own.size();
      x = x + 1 < problem_.bins[roi::kX] ? x + 1 : 0;
      y += x == 0 ? 1 : 0;
    }
    starts_[bins.size()] = end;
    if (!separable_) find_taps_of_points(end / kTapsPerPoint);
    return Taps<Real>::ragged(rows_, weights_, starts_.data(), bins.size());
  }

  // Calls visit(line, first column, columns, place) for runs of the `wanted` cells of a table.
  template <class Visit>
  static HWY_INLINE void for_each_line(int64_t width, Range wanted, int64_t place, Visit visit) {
    int64_t line = wanted.begin > 0 ? wanted.begin / width : 0;
    int64_t column = wanted.begin - (line * width);
    for (int64_t left = wanted.size(); left > 0; column = 0, ++line) {
      const int64_t count = std::min(width - column, left);
      visit(line, column, count, place);
      place += count;
      left -= count;
    }
  }

  HWY_INLINE void list_products(int64_t bin_y, int64_t bin_x, Range wanted, int64_t place) const {
    const Side y = sides_[roi::kY];
    const Side x = sides_[roi::kX];
    const auto visit = [y, x, first_y = y.starts[bin_y], first_x = x.starts[bin_x], rows = rows_,
                        weights = weights_, share = box_->share, width = problem_.size[roi::kX]](
                           int64_t line, int64_t column, int64_t count, int64_t at) HWY_ATTR {
      const auto first = splat<hn::Vec<DI>>(y.pixels[first_y + line] * width);
      const V weight = splat<V>(y.weights[first_y + line] * share);
      for (int64_t i = 0; i < count; i += kLanes<D>) {
        hn::StoreU(first + hn::LoadU(DI(), x.pixels + first_x + column + i), DI(), rows + at + i);
        hn::StoreU(weight * hn::LoadU(D(), x.weights + first_x + column + i), D(),
                   weights + at + i);
      }
    };
    for_each_line(x.size(bin_x), wanted, place, visit);
  }

  // Their positions in the box's frame: along y, and from kPointsPitch on along x.
  HWY_INLINE void list_points(int64_t bin_y, int64_t bin_x, Range wanted, int64_t place) const {
    const int64_t width = box_->axes[roi::kX].window;
    const auto visit = [y = sides_[roi::kY].positions + (bin_y * box_->axes[roi::kY].window),
                        x = sides_[roi::kX].positions + (bin_x * width), points = points_](
                           int64_t line, int64_t column, int64_t count, int64_t at) HWY_ATTR {
      for (int64_t i = 0; i < count; i += kLanes<D>) {
        hn::StoreU(hn::Set(D(), y[line]), D(), points + at + i);
        hn::StoreU(hn::LoadU(D(), x + column + i), D(), points + kPointsPitch + at + i);
      }
    };
    for_each_line(width, wanted, place, visit);
  }

  HWY_INLINE void find_taps_of_points(int64_t count) const {
    const roi::BoxGrid<Real> box = *box_;
    const int64_t size[2] = {problem_.size[roi::kY], problem_.size[roi::kX]};
    const auto width = splat<hn::Vec<DI>>(size[roi::kX]);
    for (int64_t i = 0; i < count; i += kLanes<D>) {
      const BoxPoint<V> point(box, size, hn::LoadU(D(), points_ + i),
                              hn::LoadU(D(), points_ + kPointsPitch + i));
      const auto row = [&](int tap) HWY_ATTR {
        const auto line = to_integers(point.y.pixel[tap / 2]);
        const auto column = to_integers(point.x.pixel[tap % 2]);
        return ((line * width) + column) | hn::BroadcastSignBit(line | column);  // or kOutside
      };
      hn::StoreInterleaved4(row(0), row(1), row(2), row(3), DI(), rows_ + (kTapsPerPoint * i));
      hn::StoreInterleaved4(point.weight(0), point.weight(1), point.weight(2), point.weight(3), D(),
                            weights_ + (kTapsPerPoint * i));
    }
  }

  static constexpr int64_t kPointsPitch = (roi::RoiPlan::kBatchTaps / kTapsPerPoint) + kMaxLanes;

  const roi::RoiProblem& problem_;
  Index* rows_;
  Real* weights_;
  Real* points_;
  Side sides_[2];
  const roi::BoxGrid<Real>* box_ = nullptr;
  bool separable_ = false;
  std::array<int64_t, roi::RoiPlan::kBatchBins + 1> starts_{};
};

}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

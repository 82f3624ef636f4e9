// The sampler of deformable_aggregation. It lists only the points that are in view, which is a
// fifth of them with six cameras.
#if defined(BEVOPS_OPS_DEFORMABLE_AGGREGATION_SAMPLER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BEVOPS_OPS_DEFORMABLE_AGGREGATION_SAMPLER_INL_H
#undef BEVOPS_OPS_DEFORMABLE_AGGREGATION_SAMPLER_INL_H
#else
#define BEVOPS_OPS_DEFORMABLE_AGGREGATION_SAMPLER_INL_H
#endif

#include <algorithm>
#include <bit>

#include "ops/sampling/deformable/point_sampler-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {

template <class Real>
class AggregationSampler final : public PointSampler<Real> {
  using PointSampler<Real>::points_, PointSampler<Real>::operands_, PointSampler<Real>::locations_;
  static constexpr int64_t kLevelFields = LevelColumns<Real>::kFields;

 public:
  explicit AggregationSampler(const Job& job)
      : PointSampler<Real>(job),
        weight_rows_(job.input(pyramid::form(job.call).weights), 1, 3),
        level_stride_(merged_stride(job.input(pyramid::form(job.call).weights), 4, 4)),
        cameras_(job.input(pyramid::form(job.call).weights).shape[3]) {}

  static int64_t scratch_bytes(const deformable::Points& points) {
    return checked_sum(checked_product(points.locations + 1, 16 + (2 * sizeof(Real))),
                       checked_product(points.count, (3 + kLevelFields) * sizeof(Real)));
  }

  void expect(int64_t image, Range samples) const override { locations_.expect(image, samples); }

  Taps<Real> find_taps(const SampleTile<Real>& tile) const override {
    const Scratch scratch(tile, points_);
    locations_.load(tile.image, tile.samples, scratch.given);
    const int64_t kept = keep_those_in_view(tile, scratch);

    const int64_t levels = points_.location_run;
    const LevelColumns<Real> table = this->levels_.columns();
    for (int64_t i = 0; i < kept; ++i) {
      const int64_t origin = scratch.origins[i];
      const Real* const bounds = table.first + (origin % cameras_ * levels);
      for (int64_t level = 0; level < levels; ++level) {
        const int64_t point = (i * levels) + level;
        std::copy_n(scratch.given + (2 * origin), 2, scratch.locations + (2 * point));
        for (int64_t field = 0; field < kLevelFields; ++field) {
          scratch.levels[(field * scratch.pitch) + point] = bounds[(field * table.pitch) + level];
        }
      }
    }
    load_weights(tile, scratch, kept);
    scratch.list(kept * levels).find_taps(tile);
    return Taps<Real>::ragged(tile.tap_rows, tile.tap_weights, scratch.starts, tile.samples.size());
  }

  Sampler<Real>::Grads parameter_grads(const SampleTile<Real>& tile) const override {
    const Scratch scratch(tile, points_);
    const int64_t samples = tile.samples.size();
    const int64_t count = scratch.starts[samples] / kTapsPerPoint;
    scratch.list(count).replace_with_gradients(tile);

    // Neither of these is needed any more.
    Real* const location_grads = scratch.given;
    Real* const weight_grads = scratch.levels;
    std::fill_n(location_grads, 2 * samples * points_.locations, Real{0});
    std::fill_n(weight_grads, samples * points_.count, Real{0});
    const int64_t levels = points_.location_run;
    for (int64_t i = 0; i * levels < count; ++i) {
      const int64_t origin = scratch.origins[i];
      for (int64_t level = 0; level < levels; ++level) {
        const int64_t point = (i * levels) + level;
        location_grads[2 * origin] += scratch.locations[2 * point];
        location_grads[(2 * origin) + 1] += scratch.locations[(2 * point) + 1];
        weight_grads[(origin * levels) + level] = scratch.weights[point];
      }
    }
    return {location_grads, weight_grads};
  }

 private:
  struct Scratch {
    Scratch(const SampleTile<Real>& tile, const deformable::Points& points)
        : pitch(round_up(tile.samples.size() * points.count, kMaxLanes)),
          starts(reinterpret_cast<int64_t*>(tile.locations)),
          origins(starts + tile.samples.size() + 1),
          picks(origins + (tile.samples.size() * points.locations)),
          given(reinterpret_cast<Real*>(picks + (tile.samples.size() * points.locations))),
          locations(given + (2 * round_up(tile.samples.size() * points.locations, kMaxLanes))),
          weights(locations + (2 * pitch)),
          levels(weights + pitch) {}

    PointList<Real> list(int64_t count) const {
      return {count, locations, weights, {levels, pitch, pitch}};
    }

    int64_t pitch;
    int64_t* starts;   // of each sample's taps
    int64_t* origins;  // the places in `given` of those in view
    int64_t* picks;    // their rows of weights
    Real* given;       // every location
    Real* locations;
    Real* weights;
    Real* levels;
  };

  // Fills `origins` and `starts`, and returns how many locations there are.
  int64_t keep_those_in_view(const SampleTile<Real>& tile, const Scratch& scratch) const {
    const hn::ScalableTag<Real> d;
    const int64_t samples = tile.samples.size();
    const int64_t count = samples * points_.locations;
    int64_t kept = 0;
    for (int64_t first = 0; first < count; first += kLanes<decltype(d)>) {
      hn::Vec<decltype(d)> x;
      hn::Vec<decltype(d)> y;
      hn::LoadInterleaved2(d, scratch.given + (2 * first), x, y);
      const auto in_view = hn::And(is_in_view(x, y), first_lanes(d, count - first));
      for (uint32_t bits = bits_of(d, in_view); bits != 0; bits &= bits - 1) {
        scratch.origins[kept++] = first + std::countr_zero(bits);
      }
    }
    for (int64_t sample = 0; sample <= samples; ++sample) {
      const int64_t before =
          std::lower_bound(scratch.origins, scratch.origins + kept, sample * points_.locations) -
          scratch.origins;
      scratch.starts[sample] = before * points_.location_run * kTapsPerPoint;
    }
    return kept;
  }

  // Those of the locations in view, a row of levels for each.
  void load_weights(const SampleTile<Real>& tile, const Scratch& scratch, int64_t kept) const {
    const int64_t levels = points_.location_run;
    const int64_t before = tile.samples.begin * points_.locations;
    for (int64_t i = 0; i < kept; ++i) scratch.picks[i] = before + scratch.origins[i];
    const ConstMatrix given = operands_.weights[tile.image];
    load_picked_joined_rows({given.data, given.dtype, weight_rows_.run_stride(), level_stride_},
                            weight_rows_, scratch.picks, matrix_of(scratch.weights, levels),
                            {kept, levels});
  }

  JoinedAxes weight_rows_;  // one for each location
  int64_t level_stride_;
  int64_t cameras_;
};

}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

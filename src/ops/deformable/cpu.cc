// The deformable operators on the CPU: a tile's points are listed, and their taps are found with
// lanes across points, for ops/sampling to read.
#include "ops/sampling/cpu.h"

#include <bit>

#include "core/dispatch.h"
#include "cpu/vector_backend.h"
#include "ops/deformable/deformable.h"
#include "ops/sampling/interpolation.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/deformable/cpu.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "ops/sampling/level_table-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {
namespace {

using deformable::kTapsPerPoint;

#include "ops/deformable/point.inc"

template <class Real>
struct PointList {
  using D = hn::ScalableTag<Real>;
  using V = hn::Vec<D>;

  template <class Visit>
  HWY_INLINE HWY_FLATTEN void for_each_vector(Visit visit) const {
    levels.for_each_vector(
        count, [visit, xy = locations, factors = weights](int64_t i, const auto& level) HWY_ATTR {
          V x;
          V y;
          hn::LoadInterleaved2(D(), xy + (2 * i), x, y);
          visit(i, BilinearPoint<V>(level, x, y, hn::LoadU(D(), factors + i)));
        });
  }

  void find_taps(const SampleTile<Real>& tile) const {
    for_each_vector(
        [rows = tile.tap_rows, to = tile.tap_weights](int64_t i, const auto& point) HWY_ATTR {
          V key[kTapsPerPoint];
          V weight[kTapsPerPoint];
          point.find_taps(key, weight);
          hn::StoreInterleaved4(to_integers(key[0]), to_integers(key[1]), to_integers(key[2]),
                                to_integers(key[3]), hn::RebindToSigned<D>(),
                                rows + (kTapsPerPoint * i));
          hn::StoreInterleaved4(weight[0], weight[1], weight[2], weight[3], D(),
                                to + (kTapsPerPoint * i));
        });
  }

  void replace_with_gradients(const SampleTile<Real>& tile) const {
    for_each_vector([from = tile.tap_products, xy = locations, factors = weights](
                        int64_t i, const auto& point) HWY_ATTR {
      V product[kTapsPerPoint];
      hn::LoadInterleaved4(D(), from + (kTapsPerPoint * i), product[0], product[1], product[2],
                           product[3]);
      const SampleGradient<V> grad = point.gradient(product);
      hn::StoreInterleaved2(grad.x, grad.y, D(), xy + (2 * i));
      hn::StoreU(grad.factor, D(), factors + i);
    });
  }

  int64_t count;
  Real* locations;
  Real* weights;
  LevelColumns<Real> levels;
};

template <class Real>
class PointSampler : public Sampler<Real> {
 public:
  PointSampler(const Job& job, pyramid::Inputs inputs)
      : points_(job.call, inputs),
        operands_(deformable::operands_of(job, inputs)),
        levels_(pyramid::levels_of(job, inputs), points_.level_run) {}

  const ConstImages& features() const { return operands_.features; }

 protected:
  void load_locations(const SampleTile<Real>& tile, Real* to) const {
    copy_matrix(operands_.locations[tile.image].from(tile.samples.begin),
                matrix_of(to, 2 * points_.locations), {tile.samples.size(), 2 * points_.locations});
  }
  void expect_locations(int64_t image, Range samples) const {
    prefetch_matrix(operands_.locations[image].from(samples.begin),
                    {samples.size(), 2 * points_.locations});
  }

  deformable::Points points_;
  deformable::Operands operands_;
  LevelTable<Real> levels_;
};

// Lists every point.
template <class Real>
class AttentionSampler final : public PointSampler<Real> {
  using PointSampler<Real>::points_, PointSampler<Real>::operands_;

 public:
  using PointSampler<Real>::PointSampler;

  static int64_t scratch_bytes(const deformable::Points& points) {
    return checked_product(points.count, 3 * sizeof(Real));
  }

  void expect(int64_t image, Range samples) const override {
    this->expect_locations(image, samples);
    prefetch_matrix(operands_.weights[image].from(samples.begin), {samples.size(), points_.count});
  }

  Taps<Real> find_taps(const SampleTile<Real>& tile) const override {
    const PointList<Real> list = list_in(tile);
    this->load_locations(tile, list.locations);
    copy_matrix(operands_.weights[tile.image].from(tile.samples.begin),
                matrix_of(list.weights, points_.count), {tile.samples.size(), points_.count});
    list.find_taps(tile);
    const int64_t taps = kTapsPerPoint * points_.count;
    return {tile.tap_rows, tile.tap_weights, tile.samples.size(), taps, taps, 1};
  }

  Sampler<Real>::Grads parameter_grads(const SampleTile<Real>& tile) const override {
    const PointList<Real> list = list_in(tile);
    list.replace_with_gradients(tile);
    return {list.locations, list.weights};
  }

 private:
  PointList<Real> list_in(const SampleTile<Real>& tile) const {
    const int64_t count = tile.samples.size() * points_.count;
    auto* const scratch = reinterpret_cast<Real*>(tile.locations);
    return {count, scratch, scratch + (2 * round_up(count, kMaxLanes)), this->levels_.columns()};
  }
};

// Lists only the points that are in view, which is a fifth of them with six cameras.
template <class Real>
class AggregationSampler final : public PointSampler<Real> {
  using PointSampler<Real>::points_, PointSampler<Real>::operands_;
  static constexpr int64_t kLevelFields = LevelColumns<Real>::kFields;

 public:
  AggregationSampler(const Job& job, pyramid::Inputs inputs)
      : PointSampler<Real>(job, inputs),
        weight_stride_(merged_stride(job.input(inputs.weights), 1, 4)),
        cameras_(job.input(inputs.weights).shape[3]) {}

  static int64_t scratch_bytes(const deformable::Points& points) {
    return checked_sum(checked_product(points.locations + 1, 8 + (2 * sizeof(Real))),
                       checked_product(points.count, (3 + kLevelFields) * sizeof(Real)));
  }

  void expect(int64_t image, Range samples) const override {
    this->expect_locations(image, samples);
  }

  Taps<Real> find_taps(const SampleTile<Real>& tile) const override {
    const Scratch scratch(tile, points_);
    this->load_locations(tile, scratch.given);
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
    const ConstMatrix given = operands_.weights[tile.image].from(tile.samples.begin);
    load_picked_rows({given.data, given.dtype, levels * weight_stride_, weight_stride_},
                     scratch.origins, matrix_of(scratch.weights, levels), {kept, levels});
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
          given(reinterpret_cast<Real*>(origins + (tile.samples.size() * points.locations))),
          locations(given + (2 * round_up(tile.samples.size() * points.locations, kMaxLanes))),
          weights(locations + (2 * pitch)),
          levels(weights + pitch) {}

    PointList<Real> list(int64_t count) const {
      return {count, locations, weights, {levels, pitch, pitch}};
    }

    int64_t pitch;
    int64_t* starts;   // of each sample's taps
    int64_t* origins;  // the places in `given` of those in view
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

  int64_t weight_stride_;
  int64_t cameras_;
};

// Calls work<Sampler>().
template <class Work>
auto with_sampler(const deformable::Points& points, DType real, Work work) {
  return with_real_type(real, [&]<class Real>() {
    return points.aggregates ? work.template operator()<AggregationSampler<Real>>()
                             : work.template operator()<AttentionSampler<Real>>();
  });
}

int64_t scratch_bytes(const deformable::Points& points, DType real) {
  return with_sampler(points, real, [&]<class Chosen>() { return Chosen::scratch_bytes(points); });
}

void forward(const SamplingPlan& plan, const Job& job) {
  with_sampler({job.call, pyramid::kForward}, plan.problem.real, [&]<class Chosen>() {
    const Chosen sampler(job, pyramid::kForward);
    run_sampling(plan, job, sampler, sampler.features(), deformable::output_of(job));
  });
}

void backward(const SamplingPlan& plan, const Job& job) {
  with_sampler({job.call, pyramid::kBackward}, plan.problem.real, [&]<class Chosen>() {
    const Chosen sampler(job, pyramid::kBackward);
    run_sampling_backward(plan, job, sampler, sampler.features(), deformable::gradients_of(job));
  });
}

}  // namespace
}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bevops {
namespace {

HWY_EXPORT(scratch_bytes);

SamplingProblem with_scratch(SamplingProblem problem, const deformable::Points& points) {
  problem.location_bytes = HWY_DYNAMIC_DISPATCH(scratch_bytes)(points, problem.real);
  return problem;
}

SamplingProblem forward_with_scratch(Plan& plan, const Call& call) {
  return with_scratch(deformable::forward_problem(plan, call), {call, pyramid::kForward});
}

SamplingProblem backward_with_scratch(Plan& plan, const Call& call) {
  return with_scratch(deformable::backward_problem(plan, call), {call, pyramid::kBackward});
}

}  // namespace

BEVOPS_VECTOR_BACKEND(deformable::cpu_forward, SamplingPlan, plan_described<forward_with_scratch>,
                      forward)
BEVOPS_VECTOR_BACKEND(deformable::cpu_backward, SamplingPlan, plan_described<backward_with_scratch>,
                      backward)

}  // namespace bevops
#endif

// What the deformable operators' samplers share. Each lists a tile's points, whose taps and
// gradients are then found with lanes across points.
#if defined(BEVOPS_OPS_DEFORMABLE_POINT_SAMPLER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BEVOPS_OPS_DEFORMABLE_POINT_SAMPLER_INL_H
#undef BEVOPS_OPS_DEFORMABLE_POINT_SAMPLER_INL_H
#else
#define BEVOPS_OPS_DEFORMABLE_POINT_SAMPLER_INL_H
#endif

#include "ops/sampling/common/cpu.h"
#include "ops/sampling/common/interpolation.h"
#include "ops/sampling/common/level_table-inl.h"
#include "ops/sampling/common/parameters.h"
#include "ops/sampling/deformable/problem.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {

#include "ops/sampling/deformable/point.inc"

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
          visit(i, point_in_level<V>(level, x, y, hn::LoadU(D(), factors + i)));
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
  explicit PointSampler(const Job& job)
      : points_(job.call),
        operands_(deformable::operands_of(job)),
        locations_{operands_.locations,
                   {job.input(pyramid::form(job.call).locations), points_.aggregates ? 2 : 3,
                    job.input(pyramid::form(job.call).locations).rank() - 1},
                   2 * points_.locations},
        levels_(pyramid::levels_of(job), points_.level_run) {}

  const ConstImages& features() const { return operands_.features; }

 protected:
  deformable::Points points_;
  deformable::Operands operands_;
  SampleParameters locations_;
  LevelTable<Real> levels_;
};

}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

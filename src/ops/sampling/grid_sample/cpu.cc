// grid_sample on the CPU: taps are found here, with lanes across samples, for ops/sampling to read.
#include "ops/sampling/common/cpu.h"
#include "cpu/joined_matrix.h"

#include "core/views/dispatch.h"
#include "cpu/clear.h"
#include "cpu/lanes.h"
#include "cpu/vector_backend.h"
#include "ops/sampling/grid_sample/axis.h"
#include "ops/sampling/grid_sample/problem.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/sampling/grid_sample/cpu.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {
namespace {

using grid_sampling::points_of;

#include "ops/sampling/grid_sample/position.inc"

template <class Real, int kTaps, int kRank>
class GridSampler final : public Sampler<Real> {
  using D = hn::ScalableTag<Real>;
  using V = hn::Vec<D>;

 public:
  GridSampler(const ArrayView& input, const ArrayView& grid, const GridSampleOptions& options)
      : axes_(input, options), grid_(points_of(grid, grid)), grid_rows_(grid, 1, kRank) {}

  void expect(int64_t image, Range samples) const override {
    if (grid_rows_.merge())
      prefetch_matrix(grid_[image].from(samples.begin), {samples.size(), kRank});
  }

  Taps<Real> find_taps(const SampleTile<Real>& tile) const override {
    const int64_t count = tile.samples.size();
    const int64_t stride = tap_stride(tile);
    if (!reads_in_place(tile)) {
      copy_joined_rows(grid_[tile.image], grid_rows_, tile.samples,
                       matrix_of(staged_points(tile), kRank), kRank);
      std::fill(staged_points(tile) + (kRank * count), staged_points(tile) + (kRank * stride),
                Real{0});
    }

    using DI = hn::RebindToSigned<D>;
    RowIndex<Real>* const rows = tile.tap_rows;
    Real* const weights = tile.tap_weights;
    for_each_vector(tile, [=](int64_t s, const auto& point) HWY_ATTR {
      point.for_each_tap([](V whole) HWY_ATTR { return to_integers(whole); },
                         [](int64_t size) HWY_ATTR { return splat<hn::Vec<DI>>(size); },
                         [=](int tap, auto row, auto signs, V weight) HWY_ATTR {
                           // All ones is kOutside.
                           hn::StoreU(row | hn::BroadcastSignBit(signs), DI(),
                                      rows + (tap * stride) + s);
                           hn::StoreU(weight, D(), weights + (tap * stride) + s);
                         });
    });
    return {rows, weights, count, axes_.kTapsPerSample, 1, stride};
  }

  Sampler<Real>::Grads parameter_grads(const SampleTile<Real>& tile) const override {
    const int64_t stride = tap_stride(tile);
    const Real* const products = tile.tap_products;
    Real* const grads = tile.parameter_grads;
    for_each_vector(tile, [=](int64_t s, const auto& point) HWY_ATTR {
      V grad[kRank];
      point.find_gradient(
          [=](int tap) HWY_ATTR { return hn::LoadU(D(), products + (tap * stride) + s); }, grad);
      if constexpr (kRank == 2) hn::StoreInterleaved2(grad[0], grad[1], D(), grads + (2 * s));
      if constexpr (kRank == 3)
        hn::StoreInterleaved3(grad[0], grad[1], grad[2], D(), grads + (3 * s));
    });
    return {grads};
  }

 private:
  static int64_t tap_stride(const SampleTile<Real>& tile) {
    return round_up(tile.samples.size(), kMaxLanes);
  }
  static Real* staged_points(const SampleTile<Real>& tile) {
    return reinterpret_cast<Real*>(tile.locations);
  }

  bool reads_in_place(const SampleTile<Real>& tile) const {
    const ConstMatrix& grid = grid_.first;
    return grid.dtype == dtype_of<Real>() && grid.row_stride == kRank && grid.column_stride == 1 &&
           grid_rows_.merge() && tile.samples.size() % kLanes<D> == 0;
  }

  template <class Visit>
  HWY_INLINE HWY_FLATTEN void for_each_vector(const SampleTile<Real>& tile, Visit visit) const {
    const auto axes = axes_;  // a copy, which the compiler knows that no store changes
    const Real* const from =
        reads_in_place(tile)
            ? reinterpret_cast<const Real*>(grid_[tile.image].from(tile.samples.begin).data)
            : staged_points(tile);
    const int64_t count = tile.samples.size();
    for (int64_t s = 0; s < count; s += kLanes<D>) {
      V at[kRank];
      if constexpr (kRank == 2) hn::LoadInterleaved2(D(), from + (2 * s), at[0], at[1]);
      if constexpr (kRank == 3) hn::LoadInterleaved3(D(), from + (3 * s), at[0], at[1], at[2]);
      visit(s, GridPoint<V, kTaps, kRank>(axes, at));
    }
  }

  grid_sampling::Axes<Real, kTaps, kRank> axes_;
  ConstImages grid_;
  JoinedAxes grid_rows_;
};

template <class Run>
void with_sampler(const SamplingPlan& plan, const Job& job, Run run) {
  const auto& options = job.call.options<GridSampleOptions>();
  const ArrayView& input = job.input(grid_sampling::form(job.call).input);
  with_real_type(plan.problem.real, [&]<class Real>() {
    grid_sampling::with_sample_shape(job.call, [&]<int kTaps, int kRank>() {
      run(GridSampler<Real, kTaps, kRank>(input, job.input(grid_sampling::form(job.call).grid),
                                          options),
          images_of(input, input));
    });
  });
}

void forward(const SamplingPlan& plan, const Job& job) {
  const Array& output = job.outputs[0];
  with_sampler(plan, job, [&](const auto& sampler, const auto& input) {
    run_sampling(plan, job, sampler, input, images_of(output, output.spec));
  });
}

void backward(const SamplingPlan& plan, const Job& job) {
  if (plan.problem.parameter_grads() == 0)
    clear_in_parallel(job, job.outputs[1].data, job.outputs[1].spec.bytes());
  with_sampler(plan, job, [&](const auto& sampler, const auto& input) {
    run_sampling_backward(plan, job, sampler, input, grid_sampling::gradients_of(job));
  });
}

}  // namespace
}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bevops {

BEVOPS_VECTOR_BACKEND(grid_sampling::cpu_forward, SamplingPlan, plan_described<forward_problem>,
                      forward)
BEVOPS_VECTOR_BACKEND(grid_sampling::cpu_backward, SamplingPlan, plan_described<backward_problem>,
                      backward)

}  // namespace bevops
#endif

// grid_sample on the CPU: taps are found here, with lanes across samples, for ops/sampling to read.
#include "ops/sampling/cpu.h"

#include "core/dispatch.h"
#include "cpu/lanes.h"
#include "ops/grid_sample/axis.h"
#include "ops/grid_sample/grid_sample.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/grid_sample/cpu.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {
namespace {

#include "ops/grid_sample/taps.inc"

// An [N,C,H,W] array, as a matrix of pixels by channels for each image.
template <class AnyArray>
auto images_of(const AnyArray& array, const ArraySpec& spec) {
  return BasicImages{matrix_of(array, merged_stride(spec, 2, 3), spec.strides[1]), spec.strides[0]};
}

template <class AnyArray>
auto points_of(const AnyArray& grid, const ArraySpec& spec) {
  return BasicImages{matrix_of(grid, merged_stride(spec, 1, 2), spec.strides[3]), spec.strides[0]};
}

template <class Real, int kTaps>
class GridSampler final : public Sampler<Real> {
  using D = hn::ScalableTag<Real>;
  using V = hn::Vec<D>;

 public:
  GridSampler(const ArrayView& input, const ArrayView& grid, const GridSampleOptions& options)
      : axes_(input, options), width_(input.shape[3]), grid_(points_of(grid, grid)) {}

  Taps<Real> find_taps(const SampleTile<Real>& tile) const override {
    const int64_t count = tile.samples.size();
    const int64_t stride = tap_stride(tile);
    copy_matrix(grid_[tile.image].from(tile.samples.begin), matrix_of(points(tile), 2), {count, 2});
    std::fill(points(tile) + (2 * count), points(tile) + (2 * stride), Real{0});

    const hn::RebindToSigned<D> di;
    const auto width = hn::Set(di, static_cast<hn::TFromD<decltype(di)>>(width_));
    int64_t* const rows = tile.tap_rows;
    Real* const weights = tile.tap_weights;
    for_each_vector(tile, [=](int64_t s, const auto& axes, const auto& x, const auto& y) HWY_ATTR {
      V weight_x[kTaps];
      V weight_y[kTaps];
      evaluate(axes.x.weights, x, weight_x);
      evaluate(axes.y.weights, y, weight_y);
      for (int j = 0; j < kTaps; ++j) {
        const auto line = to_integers(y.pixel[j]);
        for (int i = 0; i < kTaps; ++i) {
          const auto column = to_integers(x.pixel[i]);
          const auto outside = hn::BroadcastSignBit(line | column);  // all ones is kOutside
          const int64_t tap = (((j * kTaps) + i) * stride) + s;
          store_int64(((line * width) + column) | outside, rows + tap);
          hn::StoreU(weight_x[i] * weight_y[j], D(), weights + tap);
        }
      }
    });
    return {rows, weights, count, int64_t{kTaps} * kTaps, 1, stride};
  }

  const Real* parameter_grads(const SampleTile<Real>& tile) const override {
    const int64_t stride = tap_stride(tile);
    const Real* const products = tile.tap_products;
    Real* const grads = tile.parameter_grads;
    for_each_vector(tile, [=](int64_t s, const auto& axes, const auto& x, const auto& y) HWY_ATTR {
      const auto product = [=](int j, int i) HWY_ATTR {
        return hn::LoadU(D(), products + (((j * kTaps) + i) * stride) + s);
      };
      V grad_x;
      V grad_y;
      find_grid_gradient(axes, x, y, product, grad_x, grad_y);
      hn::StoreInterleaved2(grad_x, grad_y, D(), grads + (2 * s));
    });
    return grads;
  }

 private:
  static int64_t tap_stride(const SampleTile<Real>& tile) {
    return round_up(tile.samples.size(), kMaxLanes);
  }
  static Real* points(const SampleTile<Real>& tile) { return reinterpret_cast<Real*>(tile.locations); }

  template <class Visit>
  HWY_INLINE HWY_FLATTEN void for_each_vector(const SampleTile<Real>& tile, Visit visit) const {
    const auto axes = axes_;  // a copy, which the compiler knows that no store changes
    const Real* const from = points(tile);
    const int64_t count = tile.samples.size();
    for (int64_t s = 0; s < count; s += kLanes<D>) {
      V x;
      V y;
      hn::LoadInterleaved2(D(), from + (2 * s), x, y);
      visit(s, axes, find_axis_taps(axes.x, x), find_axis_taps(axes.y, y));
    }
  }

  grid_sampling::Axes<Real, kTaps> axes_;
  int64_t width_;
  ConstImages grid_;
};

template <class Run>
void with_sampler(const SamplingPlan& plan, const Job& job, grid_sampling::Inputs inputs, Run run) {
  const auto& options = job.call.options<GridSampleOptions>();
  const ArrayView& input = job.input(inputs.input);
  with_real_type(plan.problem.real, [&]<class Real>() {
    grid_sampling::with_taps_per_axis(options.mode, [&]<int kTaps>() {
      run(GridSampler<Real, kTaps>(input, job.input(inputs.grid), options), images_of(input, input));
    });
  });
}

void forward(const SamplingPlan& plan, const Job& job) {
  const Array& output = job.outputs[0];
  with_sampler(plan, job, grid_sampling::kForward, [&](const auto& sampler, const auto& input) {
    run_sampling(plan, job, sampler, input, images_of(output, output.spec));
  });
}

void backward(const SamplingPlan& plan, const Job& job) {
  const auto& options = job.call.options<GridSampleOptions>();
  const ArrayView& grad = job.input(grid_sampling::kBackward.grad);
  SamplingGradients gradients{.output = images_of(grad, grad)};
  if (options.input_grad) gradients.features = images_of(job.outputs[0], job.outputs[0].spec);
  if (options.grid_grad) gradients.parameters = points_of(job.outputs[1], job.outputs[1].spec);
  with_sampler(plan, job, grid_sampling::kBackward, [&](const auto& sampler, const auto& input) {
    run_sampling_backward(plan, job, sampler, input, gradients);
  });
}

}  // namespace
}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bevops {
namespace {

HWY_EXPORT(forward);
HWY_EXPORT(backward);

SamplingProblem describe(SamplingPlan& plan, const Call& call, grid_sampling::Inputs inputs) {
  const ArraySpec input = with_merged_axes(plan, call, inputs.input, 2, 3);
  const ArraySpec grid = with_merged_axes(plan, call, inputs.grid, 1, 2);
  const DType real = grid_sampling::real_type(input, grid);
  return {
      .images = input.shape[0],
      .pixels = input.shape[2] * input.shape[3],
      .channels = input.shape[1],
      .samples = grid.shape[1] * grid.shape[2],
      .taps = grid_sampling::with_taps_per_axis(call.options<GridSampleOptions>().mode,
                                                []<int kTaps>() { return kTaps * kTaps; }),
      .real = real,
      .location_bytes = 2 * size_of(real),
      .features = {input.dtype, input.strides[1]},
  };
}

ChannelLayout layout_of(const ArraySpec& images) { return {images.dtype, images.strides[1]}; }

void plan_forward(SamplingPlan& plan, const Call& call, const Platform& platform) {
  SamplingProblem problem = describe(plan, call, grid_sampling::kForward);
  problem.sample_values = layout_of(call.outputs()[0]);
  plan_sampling(plan, problem, platform);
}

void plan_backward(SamplingPlan& plan, const Call& call, const Platform& platform) {
  const auto& options = call.options<GridSampleOptions>();
  SamplingProblem problem = describe(plan, call, grid_sampling::kBackward);
  problem.sample_values = layout_of(with_merged_axes(plan, call, grid_sampling::kBackward.grad, 2, 3));
  problem.feature_grad = options.input_grad;
  problem.feature_grads = layout_of(call.outputs()[0]);
  problem.parameter_grads = options.grid_grad ? 2 : 0;
  plan_sampling_backward(plan, problem, platform);
}

void run_forward(const SamplingPlan& plan, Job& job) { HWY_DYNAMIC_DISPATCH(forward)(plan, job); }
void run_backward(const SamplingPlan& plan, Job& job) { HWY_DYNAMIC_DISPATCH(backward)(plan, job); }

}  // namespace

Backend grid_sampling::cpu_forward() { return make_backend<SamplingPlan, plan_forward, run_forward>(); }
Backend grid_sampling::cpu_backward() {
  return make_backend<SamplingPlan, plan_backward, run_backward>();
}

}  // namespace bevops
#endif

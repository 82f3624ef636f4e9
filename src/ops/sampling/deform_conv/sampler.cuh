// Finds the taps of deform_conv2d on CUDA.
#pragma once

#include "ops/sampling/common/interpolation.h"
#include "ops/sampling/common/kernels.cuh"
#include "ops/sampling/common/pyramid.cuh"
#include "ops/sampling/deform_conv/problem.h"

namespace bevops::gpu {

#include "ops/sampling/deform_conv/point.inc"

template <class Real>
class MovedTaps {
 public:
  MovedTaps(const deform_conv::ConvProblem& conv, const deform_conv::Operands& operands)
      : y_(conv.y),
        x_(conv.x),
        line_(conv.x.outputs),
        kernel_line_(conv.x.taps),
        parameters_{operands.offsets, operands.mask} {}

  BEVOPS_LANEWISE PointParameters<ConstMatrix> in(int64_t view) const {
    return in_image(parameters_, view);
  }

  BEVOPS_LANEWISE BilinearPoint<Real> point(const PointParameters<ConstMatrix>& view, int64_t tap,
                                            int64_t pixel) const {
    const Divisor::Result output = line_.divide(pixel);
    const Divisor::Result in_kernel = kernel_line_.divide(tap);
    const auto [dy, dx] = load_pair<Real>(view.locations, pixel, 2 * tap);
    return moved_tap<Real>(
        LevelBounds<Real>::of({y_.size, x_.size, 0}),
        dy + static_cast<Real>(y_.position(output.quotient, in_kernel.quotient)),
        dx + static_cast<Real>(x_.position(output.remainder, in_kernel.remainder)),
        view.weights.data != nullptr ? load<Real>(view.weights, pixel, tap) : 1);
  }

 private:
  deform_conv::ConvAxis y_, x_;
  Divisor line_, kernel_line_;
  PointParameters<ConstImageFinder> parameters_;
};

// For the sampling engine. An image is a view, and its samples are one tap's output pixels.
template <class Real>
struct MovedTapSampler {
  MovedTaps<Real> taps;
  int64_t tap;

  struct List {
    static constexpr int kTaps = kTapsPerPoint;
    static constexpr int kResidentBlocks = 2;

    BilinearPoint<Real> point;
    int64_t tap;

    BEVOPS_LANEWISE Taps<Real, kTaps> at(int64_t /*point*/) const { return taps_of<Real>(point); }

    BEVOPS_LANEWISE void store_grads(int64_t /*point*/, const auto& /*rows*/,
                                     Pack<Real, kTaps> products, const ParameterRows& to) const {
      const SampleGradient<Real> grad = point.gradient(products.at);
      if (const Matrix& mask = to.of[deform_conv::kMask]; mask.data != nullptr)
        store(mask, to.sample, tap, grad.factor);
      if (const Matrix& offsets = to.of[deform_conv::kOffsets]; offsets.data != nullptr)
        store_pair<Real>(offsets, to.sample, 2 * tap, {grad.y, grad.x});
    }
  };

  BEVOPS_LANEWISE auto in(int64_t view) const { return taps.in(view); }
  BEVOPS_LANEWISE List locate(const PointParameters<ConstMatrix>& view, int64_t pixel) const {
    return {taps.point(view, tap, pixel), tap};
  }
};

}  // namespace bevops::gpu

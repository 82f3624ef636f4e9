// RoIAlign on CUDA. Forward, each box is an image of the sampling engine. Backward, a warp owns a
// pixel and looks for the samples that read it, so there are no atomics.
#include "ops/sampling/common/cuda.cuh"

#include "cuda/group_by.h"
#include "ops/sampling/common/interpolation.h"
#include "ops/sampling/roi_align/prepare.cuh"

namespace bevops::gpu {
namespace {

using namespace roi;

#include "ops/sampling/roi_align/point.inc"

template <class Real>
struct BinSampler {
  const BoxGrid<Real>* grids;
  const int64_t* images;
  int64_t size[2];
  Divisor bins_per_line;

  struct Box {
    const BoxGrid<Real>& grid;
    int64_t source;
  };

  struct List {
    static constexpr int kTaps = kTapsPerPoint;
    static constexpr int kResidentBlocks = 2;

    const BinSampler& sampler;
    const BoxGrid<Real>& box;
    Divisor::Result bin;
    int64_t count;

    BEVOPS_LANEWISE Taps<Real, kTaps> at(int64_t index) const {
      const auto position = [&](int axis, int64_t own_bin, int64_t i) {
        const GridAxis<Real>& side = box.axes[axis];
        return side.position(own_bin, side.first_in_window(own_bin) + static_cast<Real>(i));
      };
      const int64_t line = index / box.axes[kX].window;
      const BoxPoint<Real> point(box, sampler.size, position(kY, bin.quotient, line),
                                 position(kX, bin.remainder, index - (line * box.axes[kX].window)));
      using Index = RowIndex<Real>;
      Taps<Real, kTaps> taps;
      BEVOPS_UNROLL
      for (int tap = 0; tap < kTaps; ++tap) {
        const auto y = static_cast<Index>(point.y.pixel[tap / 2]);
        const auto x = static_cast<Index>(point.x.pixel[tap % 2]);
        taps.rows.at[tap] =
            (y | x) < 0 ? Index{kOutside} : (y * static_cast<Index>(sampler.size[kX])) + x;
        taps.weights.at[tap] = point.weight(tap);
      }
      return taps;
    }
  };

  BEVOPS_LANEWISE Box in(int64_t box) const { return {grids[box], images[box]}; }
  BEVOPS_LANEWISE List locate(const Box& box, int64_t bin) const {
    return {*this, box.grid, bins_per_line.divide(bin), box.grid.points_per_bin()};
  }
};

struct ForwardPlan : SamplingPlan {
  RoiProblem rois;
  PreparedRois prepared;
};

void plan_forward(ForwardPlan& plan, const Call& call, const Platform& platform) {
  const RoiProblem& rois = plan.rois = RoiProblem(call);
  const ArraySpec input = with_merged_axes(plan, call, form(call).input, 2, 3);
  const ArraySpec& output = call.outputs()[0];
  plan.prepared = {plan, rois};
  plan_sampling(plan,
                {.images = rois.boxes,
                 .same_in_batch = repeats_along(input, 0, 0),
                 .source_images = rois.images,
                 .pixels = rois.pixels(),
                 .channels = rois.channels,
                 .samples = rois.all_bins(),
                 // A guess, for the boxes of one image together.
                 .taps = 4 * kTapsPerPoint,
                 .inside_share = approximate_product(rois.boxes) /
                                 approximate_product(std::max<int64_t>(rois.images, 1)),
                 .real = rois.real,
                 .features = {input.dtype, input.strides[1]},
                 .sample_values = {output.dtype, output.strides[1]}},
                platform);
}

void forward(const ForwardPlan& plan, Job& job) {
  const RoiProblem& rois = plan.rois;
  const ArrayView& input = job.input(form(job.call).input);
  plan.prepared.prepare(job, rois);
  run_sampling(
      plan, job,
      [&]<class Real>() {
        return BinSampler<Real>{job.at<BoxGrid<Real>>(plan.prepared.grids),
                                job.at(plan.prepared.images),
                                {rois.size[kY], rois.size[kX]},
                                rois.bins[kX]};
      },
      images_of(input, input), images_of(job.outputs[0], job.outputs[0].spec));
}

template <class Real>
struct FindPixelGrads {
  using Channels = SpacedChannels<Real, 4>;
  static constexpr int kChannelsPerWarp = Channels::kSize * kWarpSize;

  Channels channels;
  Divisor passes, pixels, width;
  int64_t images;
  int64_t size[2];
  int64_t bins[2];
  Groups boxes;  // of each image
  const BoxGrid<Real>* grids;
  const Pack<float, 4>* bounds;
  ConstImageFinder grad;
  ImageFinder output;

  // Along one side of a box, counted through all its bins.
  struct Candidates {
    double first;
    int64_t count;
  };

  // The samples within a pixel of (y, x), and a few more.
  BEVOPS_LANEWISE Candidates near(const BoxGrid<Real>& box, int axis, double y, double x) const {
    const GridAxis<Real>& side = box.axes[axis];
    const double all = side.samples * static_cast<double>(bins[axis]);
    if (side.bin_size == 0) return {0, static_cast<int64_t>(all)};
    const double rate = side.samples / double{side.bin_size};
    const double rounding =
        (Abs(side.start) + Abs(side.bin_size * static_cast<double>(bins[axis])) + y + x +
         Abs(box.origin[kY]) + Abs(box.origin[kX])) *
        (8 * std::numeric_limits<Real>::epsilon());
    const double reach = (Abs(box.cos) + Abs(box.sin) + Min(rounding, 2.0)) * Abs(rate);
    const double middle = ((box.along(axis, y, x) - side.start) * rate) - 0.5;
    const double first = Max(Ceil(middle - reach), 0.0);
    const double last = Min(Floor(middle + reach), all - 1);
    return {first, static_cast<int64_t>(Max(Min(last - first, 2 * reach) + 1, 0.0))};
  }

  struct Term {
    int64_t bin;
    Real weight;
    bool reads;
  };

  BEVOPS_LANEWISE Term term_of(const BoxGrid<Real>& box, const double (&sample)[2], Real y,
                               Real x) const {
    int64_t bin[2];
    Real position[2];
    BEVOPS_UNROLL
    for (int axis = kY; axis <= kX; ++axis) {
      const GridAxis<Real>& side = box.axes[axis];
      const double whole =
          Min(Floor(sample[axis] / side.samples), static_cast<double>(bins[axis] - 1));
      bin[axis] = static_cast<int64_t>(whole);
      position[axis] =
          side.position(bin[axis], static_cast<Real>(sample[axis] - (whole * side.samples)));
    }
    const BoxPoint<Real> point(box, size, position[kY], position[kX]);
    Term term{(bin[kY] * bins[kX]) + bin[kX], 0, false};
    BEVOPS_UNROLL
    for (int tap = 0; tap < kTapsPerPoint; ++tap) {
      if (point.y.pixel[tap / 2] != y || point.x.pixel[tap % 2] != x) continue;
      term.weight += point.weight(tap);
      term.reads = true;
    }
    return term;
  }

  BEVOPS_LANEWISE void add_box(int64_t number, Real y, Real x, int64_t channel,
                               double (&totals)[Channels::kSize]) const {
    const BoxGrid<Real>& box = grids[number];
    const Candidates lines = near(box, kY, y, x);
    const Candidates columns = near(box, kX, y, x);
    const ConstMatrix of_bins = grad[number];
    const int64_t count = lines.count * columns.count;
    for (int64_t first = 0; first < count; first += kWarpSize) {
      const int64_t i = std::min<int64_t>(first + (thread_in_block() % kWarpSize), count);
      const int64_t line = i / columns.count;
      const Term term = term_of(box,
                                {lines.first + static_cast<double>(line),
                                 columns.first + static_cast<double>(i - (line * columns.count))},
                                y, x);
      typename Channels::Values sum = {};
      for_each_voter(i < count && term.reads, [&](int lane) {
        const Real weight = __shfl_sync(kWholeWarp, term.weight, lane);
        const int64_t bin = __shfl_sync(kWholeWarp, term.bin, lane);
        if (channel < channels.count)
          add_scaled(sum, weight, channels.load_row(of_bins, bin, channel));
      });
      BEVOPS_UNROLL
      for (int c = 0; c < Channels::kSize; ++c) totals[c] += sum.at[c];
    }
  }

  __device__ void operator()(int64_t block) const {
    const Team warp(block, kWarpShift);
    const Divisor::Result by_pixel = pixels.divide(warp.item);
    const Divisor::Result by_pass = passes.divide(by_pixel.quotient);
    const int64_t image = by_pass.quotient;
    if (image >= images) return;
    const Divisor::Result place = width.divide(by_pixel.remainder);
    const auto y = static_cast<Real>(place.quotient);
    const auto x = static_cast<Real>(place.remainder);
    const int64_t channel = (by_pass.remainder * kChannelsPerWarp) + warp.lane;

    double totals[Channels::kSize] = {};
    const int64_t end = boxes.starts[image + 1];
    for (int64_t first = boxes.starts[image]; first < end; first += kWarpSize) {
      const uint32_t own = boxes.item_at(std::min(first + warp.lane, end - 1));
      const auto [low_y, low_x, high_y, high_x] = bounds[own].at;
      for_each_voter(
          first + warp.lane < end && y >= low_y && y <= high_y && x >= low_x && x <= high_x,
          [&](int lane) { add_box(__shfl_sync(kWholeWarp, own, lane), y, x, channel, totals); });
    }
    typename Channels::Values sums;
    BEVOPS_UNROLL
    for (int c = 0; c < Channels::kSize; ++c) sums.at[c] = static_cast<Real>(totals[c]);
    if (channel < channels.count)
      channels.store_row(output[image], by_pixel.remainder, channel, sums);
  }
};

struct BackwardPlan : Plan {
  RoiProblem rois;
  PreparedRois prepared;
  GroupsPlan by_image;
  int64_t passes = 0;
  NumberRegion grad;  // channels-last, if it did not come so
};

void plan_backward(BackwardPlan& plan, const Call& call, const Platform& platform) {
  constexpr int64_t kChannels = FindPixelGrads<float>::kChannelsPerWarp;
  const RoiProblem& rois = plan.rois = RoiProblem(call);
  const ArraySpec grad = with_merged_axes(plan, call, form(call).grad, 2, 3);
  if (std::abs(grad.strides[1]) > 1) plan.grad = reserve(plan, grad.dtype, grad.elements());
  plan.prepared = {plan, rois};
  plan.by_image = {plan, rois.boxes, rois.images};
  plan.passes = ceil_div(rois.channels, kChannels);
  plan.variant = "pixel_per_warp";
  plan.tile = {{"channels", kChannels}};
  plan.split = split_blocks(
      ceil_div(checked_product(rois.images, plan.passes, rois.pixels()), kWarpsPerBlock), platform);
}

void backward(const BackwardPlan& plan, Job& job) {
  const RoiProblem& rois = plan.rois;
  const ArrayView& given = job.input(form(job.call).grad);
  ConstImages grad = images_of(given, given);
  if (plan.grad.bytes > 0) {
    const Images packed{{job.bytes_at(plan.grad), plan.grad.dtype, rois.channels, 1},
                        rois.all_bins() * rois.channels};
    copy_images(job, grad, packed, rois.boxes, {rois.all_bins(), rois.channels});
    grad = packed;
  }
  plan.prepared.prepare(job, rois);
  const IndexVector images(ArrayView(job.at(plan.prepared.images), {rois.boxes}));
  const Groups boxes = group_by(plan.by_image, job, images, rois.images);
  with_real_type(rois.real, [&]<class Real>() {
    launch(job,
           FindPixelGrads<Real>{{rois.channels, kWarpSize},
                                plan.passes,
                                rois.pixels(),
                                rois.size[kX],
                                rois.images,
                                {rois.size[kY], rois.size[kX]},
                                {rois.bins[kY], rois.bins[kX]},
                                boxes,
                                job.at<BoxGrid<Real>>(plan.prepared.grids),
                                job.at(plan.prepared.bounds),
                                grad,
                                images_of(job.outputs[0], job.outputs[0].spec)},
           plan.split.tasks);
  });
}

}  // namespace
}  // namespace bevops::gpu

bevops::Backend bevops::roi::cuda_forward() {
  return make_backend<gpu::ForwardPlan, gpu::plan_forward, gpu::forward>();
}

bevops::Backend bevops::roi::cuda_backward() {
  return make_backend<gpu::BackwardPlan, gpu::plan_backward, gpu::backward>();
}

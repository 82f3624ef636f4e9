// RoIAlign and its backward on CUDA.
#include "ops/sampling/common/cuda.cuh"

#include "ops/sampling/roi_align/bin_sampler.cuh"
#include "ops/sampling/roi_align/pixel_grads.cuh"

namespace bevops::gpu {
namespace {

using namespace roi;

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

// deform_conv2d and its backward on the CPU.
#include "core/runtime/interruption.h"
#include "cpu/vector_backend.h"
#include "ops/sampling/deform_conv/cpu_plan.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/sampling/deform_conv/cpu.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "ops/sampling/deform_conv/sampler-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {
namespace {

using namespace deform_conv;

template <class Real>
void convolve(const ForwardPlan& plan, const Job& job) {
  const ConvProblem& conv = plan.conv;
  const Operands operands(conv, job);
  const ConstImages input = plan.input.make(job, operands.input);
  plan.weights.pack(job, operands.weights);
  const MovedTapSampler<Real> sampler(conv, operands);
  const Images output = images_of(job.outputs[0], job.outputs[0].spec);
  const int64_t tiles = ceil_div(conv.outputs(), plan.columns.pixels);
  const int64_t padded = in_whole_panels(conv.group_outputs);
  job.for_each_task(plan.split, [&](int64_t worker, int64_t task) {
    const int64_t image = task / tiles;
    const Range pixels = piece(task % tiles, plan.columns.pixels, conv.outputs());
    const Extent of_group{pixels.size(), conv.group_outputs};
    const Matrix sums = scratch_matrix(job, plan.sums, worker, conv.groups * padded);
    clear_matrix(sums, {pixels.size(), sums.row_stride});
    for (int64_t group = 0; group < conv.groups && operands.bias.data != nullptr; ++group) {
      bevops::copy_matrix(operands.bias.from(0, group * conv.group_outputs),
                          sums.from(0, group * padded), of_group);
    }
    for (int64_t tap = 0; tap < conv.taps() && conv.channels > 0; ++tap) {
      checkpoint();
      const Matrix columns =
          sampler.sample_columns(plan.columns, job, worker, input, image, tap, pixels);
      for (int64_t group = 0; group < conv.groups; ++group) {
        add_products(columns.from(0, group * conv.group_channels), pixels.size(),
                     plan.weights.at(job, tap, group), plan.weights.extent,
                     sums.from(0, group * padded));
      }
    }
    for (int64_t group = 0; group < conv.groups; ++group) {
      bevops::store_rows(sums.from(0, group * padded),
                         output[image].from(pixels.begin, group * conv.group_outputs), of_group);
    }
  });
}

// Gives the engine the gradient of each tile of columns as it comes to it.
template <class Real>
class ColumnGradSampler final : public MovedTapSampler<Real> {
 public:
  ColumnGradSampler(const BackwardPlan& plan, const Job& job, const Operands& operands,
                    const ConstImages& grad)
      : MovedTapSampler<Real>(plan.conv, operands), plan_(plan), job_(job), grad_(grad) {}

  void output_grad(const SampleTile<Real>& tile, Range channels, Matrix to) const override {
    const ConvProblem& conv = plan_.conv;
    const ConstMatrix grad = grad_[tile.image / conv.offset_groups];
    const int64_t first = (tile.image % conv.offset_groups * conv.view_channels) + channels.begin;
    this->for_each_run(tile.samples, [&](int64_t tap, Range pixels, int64_t at) {
      for (int64_t done = 0; done < channels.size() && conv.group_outputs > 0;) {
        const int64_t group = (first + done) / conv.group_channels;
        const int64_t begin = (first + done) % conv.group_channels;
        const int64_t count = std::min(conv.group_channels - begin, channels.size() - done);
        add_slice(grad.from(pixels.begin, group * conv.group_outputs), pixels.size(),
                  plan_.weights.at(job_, tap, group), {begin, begin + count}, to.from(at, done));
        done += count;
      }
    });
  }

 private:
  // Of some of one group's channels.
  void add_slice(ConstMatrix grad, int64_t rows, const std::byte* panels, Range channels,
                 Matrix to) const {
    const int64_t skipped = channels.begin % kPanelColumns;
    const Extent weights{plan_.conv.group_outputs, skipped + channels.size()};
    panels += (channels.begin - skipped) * weights.rows * int64_t{sizeof(Real)};
    if ((skipped | channels.size() | to.row_stride) % kPanelColumns == 0 &&
        reinterpret_cast<uintptr_t>(to.data) % kWorkspaceAlignment == 0) {
      return add_products(grad, rows, panels, weights, to);
    }
    // Products fill whole panels, so those that begin or end inside one go through here.
    constexpr int64_t kRows = 24;
    HWY_ALIGN Real room[kRows * (SamplingPlan::kMaxBlockChannels + kPanelColumns)];
    const Matrix products = matrix_of(&room[0], in_whole_panels(weights.columns));
    for (int64_t first = 0; first < rows; first += kRows) {
      const int64_t count = std::min(kRows, rows - first);
      clear_matrix(products, {count, products.row_stride});
      add_products(grad.from(first), count, panels, weights, products);
      bevops::copy_matrix(products.from(0, skipped), to.from(first), {count, channels.size()});
    }
  }

  const BackwardPlan& plan_;
  const Job& job_;
  ConstImages grad_;
};

template <class Real>
class ConvBackward {
 public:
  ConvBackward(const BackwardPlan& plan, const Job& job)
      : plan_(plan),
        conv_(plan.conv),
        job_(job),
        operands_(conv_, job),
        input_(plan.input.make(job, operands_.input)),
        grad_(plan.grad.make(job, operands_.grad)),
        sampler_(plan, job, operands_, grad_),
        pitch_(in_whole_panels(conv_.group_outputs)) {}

  void find_sampled_grads() const {
    plan_.weights.pack(job_, operands_.weights);
    const int64_t samples = plan_.problem.samples;
    const Images of_offsets{matrix_of(job_.at<Real>(plan_.offset_grads), 2), 2 * samples};
    // The mask's gradient is dense, so its taps and pixels are the samples in order.
    const Images of_mask{matrix_of(job_.outputs[kMaskGrad], 1, 1), samples};
    run_sampling_backward<Real>(
        plan_, job_, sampler_, as_views(input_, conv_, conv_.view_channels),
        {.features = gradient_views(conv_, job_, kInputGrad), .parameters = {of_offsets, of_mask}});
    if (plan_.offset_grads.bytes == 0) return;
    const Images wanted = gradient_views(conv_, job_, kOffsetGrad);
    job_.for_each_task(split_between(plan_.pass_workers, plan_.problem.images * conv_.taps()),
                       [&](int64_t /*worker*/, int64_t task) {
                         const int64_t view = task / conv_.taps();
                         const int64_t tap = task % conv_.taps();
                         bevops::copy_matrix(of_offsets[view].from(tap * conv_.outputs()),
                                             wanted[view].from(0, 2 * tap), {conv_.outputs(), 2});
                       });
  }

  void find_weight_grads() const {
    if (pitch_ == 0) return;
    job_.for_each_task(plan_.weight_split,
                       [this](int64_t worker, int64_t task) { sum_part(worker, task); });
    job_.for_each_task(
        split_between(plan_.weight_split.workers, plan_.weight_split.tasks / plan_.weight_parts),
        [this](int64_t /*worker*/, int64_t tap) { store_tap(tap); });
  }

 private:
  // Their partial sums are then carried over.
  static constexpr int64_t kTilesPerCarry = 128;

  bool wants(Gradient gradient) const { return job_.outputs[gradient].spec.elements() > 0; }

  void sum_part(int64_t worker, int64_t task) const {
    const int64_t tap = task / plan_.weight_parts;
    const int64_t tiles = ceil_div(conv_.outputs(), plan_.columns.pixels);
    const Range own =
        Split{conv_.images * tiles, plan_.weight_parts}.range(task % plan_.weight_parts);
    const int64_t rows = conv_.channels + conv_.groups;
    TileSums sums(scratch_matrix(job_, plan_.weight_sums, task, pitch_), rows);
    clear_matrix(sums.matrix, {rows, pitch_});
    for (int64_t tile = own.begin; tile < own.end; ++tile) {
      checkpoint();
      add_tile(worker, tile / tiles, tap,
               piece(tile % tiles, plan_.columns.pixels, conv_.outputs()), sums.matrix);
      if ((tile - own.begin + 1) % kTilesPerCarry == 0) sums.carry();
    }
    sums.finish();
  }

  void add_tile(int64_t worker, int64_t image, int64_t tap, Range pixels, Matrix sums) const {
    static constexpr Real kOne = 1;
    Matrix columns;
    if (wants(kWeightGrad))
      columns = sampler_.sample_columns(plan_.columns, job_, worker, input_, image, tap, pixels);
    std::byte* const panels = job_.bytes_at(plan_.grad_panels, worker);
    const Extent of_group{pixels.size(), conv_.group_outputs};
    for (int64_t group = 0; group < conv_.groups; ++group) {
      pack_panels(grad_[image].from(pixels.begin, group * conv_.group_outputs), of_group, panels,
                  conv_.real);
      const int64_t first = group * conv_.group_channels;
      if (wants(kWeightGrad)) {
        add_products(columns.from(0, first).transposed(), conv_.group_channels, panels, of_group,
                     sums.from(first));
      }
      if (tap == 0)
        add_products(matrix_of(&kOne, 0, 0), 1, panels, of_group,
                     sums.from(conv_.channels + group));
    }
  }

  void store_tap(int64_t tap) const {
    auto* const first = job_.at<Real>(plan_.weight_sums, tap * plan_.weight_parts);
    for (int64_t part = 1; part < plan_.weight_parts; ++part) {
      row_kernels<Real>().add(job_.at<Real>(plan_.weight_sums, (tap * plan_.weight_parts) + part),
                              (conv_.channels + conv_.groups) * pitch_, first);
    }
    const Matrix sums = matrix_of(first, pitch_);
    const Matrix weights =
        matrix_of(job_.outputs[kWeightGrad], conv_.taps(), conv_.group_channels * conv_.taps());
    for (int64_t group = 0; group < conv_.groups && wants(kWeightGrad); ++group) {
      bevops::copy_matrix(sums.from(group * conv_.group_channels),
                          weights.advanced(tap).from(0, group * conv_.group_outputs),
                          {conv_.group_channels, conv_.group_outputs});
    }
    if (tap > 0 || !wants(kBiasGrad)) return;
    bevops::copy_matrix(sums.from(conv_.channels),
                        matrix_of(job_.outputs[kBiasGrad], conv_.group_outputs, 1),
                        {conv_.groups, conv_.group_outputs});
  }

  const BackwardPlan& plan_;
  const ConvProblem& conv_;
  const Job& job_;
  Operands operands_;
  ConstImages input_, grad_;
  ColumnGradSampler<Real> sampler_;
  int64_t pitch_;  // of the weights' sums
};

void forward(const ForwardPlan& plan, const Job& job) {
  with_real_type(plan.conv.real, [&]<class Real>() { convolve<Real>(plan, job); });
}

void backward(const BackwardPlan& plan, const Job& job) {
  with_real_type(plan.conv.real, [&]<class Real>() {
    const ConvBackward<Real> pass(plan, job);
    pass.find_sampled_grads();
    pass.find_weight_grads();
  });
}

}  // namespace
}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bevops {

BEVOPS_VECTOR_BACKEND(deform_conv::cpu_forward, deform_conv::ForwardPlan, deform_conv::plan_forward,
                      forward)
BEVOPS_VECTOR_BACKEND(deform_conv::cpu_backward, deform_conv::BackwardPlan,
                      deform_conv::plan_backward, backward)

}  // namespace bevops
#endif

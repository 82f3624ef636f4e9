// la_preprocess on CUDA: one launch for each array, moving 16 bytes of output at a time.
#include <array>

#include "core/views/dispatch.h"
#include "cuda/divisor.cuh"
#include "cuda/elements.cuh"
#include "cuda/launch.cuh"
#include "ops/layout/la_preprocess/problem.h"

namespace bevops::gpu {
namespace {

using attention_layout::kArrays;

constexpr int kPackSize = 8;
// Loads in flight for each thread.
constexpr int kPacksPerThread = 4;
constexpr int64_t kBlockElements = int64_t{kBlockSize} * kPacksPerThread * kPackSize;

// A block fills a stretch of one head's output. Heads vary fastest, so that blocks which run
// together read neighbouring memory.
template <class From, class To, int kSize>
struct MoveRows {
  const From* from;
  To* to;
  Divisor heads;
  int64_t tokens, padded_tokens;
  Divisor channels;
  int64_t batch_stride, token_stride, head_stride, channel_stride;
  Divisor stretches;

  __device__ void operator()(int64_t block) const {
    const auto [rest, head] = heads.divide(block);
    const auto [batch, stretch] = stretches.divide(rest);
    const From* const source = from + (batch * batch_stride) + (head * head_stride);
    const int64_t length = padded_tokens * channels.size();
    To* const target = to + (((batch * heads.size()) + head) * length);
    constexpr int64_t kStep = int64_t{kBlockSize} * kSize;

    for (int round = 0; round < kPackSize / kSize; ++round) {
      const int64_t first = (stretch * kBlockElements) + (round * kPacksPerThread * kStep) +
                            (int64_t{thread_in_block()} * kSize);
      if (first >= length) return;
      Pack<From, kSize> packs[kPacksPerThread] = {};
      BEVOPS_UNROLL
      for (int i = 0; i < kPacksPerThread; ++i) {
        const auto [token, channel] = channels.divide(first + (i * kStep));
        if (token >= tokens) continue;
        packs[i] = *reinterpret_cast<const Pack<From, kSize>*>(source + (token * token_stride) +
                                                               (channel * channel_stride));
      }
      BEVOPS_UNROLL
      for (int i = 0; i < kPacksPerThread; ++i) {
        const int64_t at = first + (i * kStep);
        if (at < length)
          *reinterpret_cast<Pack<To, kSize>*>(target + at) = convert_pack<To>(packs[i]);
      }
    }
  }
};

struct LayoutPlan : Plan {
  std::array<int64_t, kArrays> stretches{};
};

void plan(LayoutPlan& plan, const Call& call, const Platform& platform) {
  int64_t blocks = 0;
  for (int i = 0; i < kArrays; ++i) {
    const Dims& shape = call.outputs()[i].shape;
    plan.stretches.at(i) = ceil_div(shape[2] * shape[3], kBlockElements);
    blocks = checked_sum(blocks, shape[0] * shape[1] * plan.stretches.at(i));
  }
  plan.variant = "streamed";
  plan.tile = {{"elements", kBlockElements}};
  plan.split = split_blocks(blocks, platform);
}

template <class From, class To>
void move(const Job& job, const ArrayView& input, const Array& output, int64_t stretches) {
  const Dims& shape = output.spec.shape;
  const Dims& strides = input.strides;
  const auto in_packs_of = [&]<int kSize>() {
    launch(job,
           MoveRows<From, To, kSize>{input.as<From>(), output.as<To>(), shape[1], input.shape[1],
                                     shape[2], shape[3], strides[0], strides[1], strides[2],
                                     strides[3], stretches},
           shape[0] * shape[1] * stretches);
  };
  const ConstImages heads{matrix_of(input, strides[1], strides[3]), strides[0], shape[1],
                          strides[2]};
  const bool aligned = shape[3] % kPackSize == 0 &&
                       has_aligned_rows({matrix_of(output, 0, 1)}, 1, 1) &&
                       has_aligned_rows(heads, shape[0] * shape[1], input.shape[1]);
  if (aligned) return in_packs_of.template operator()<kPackSize>();
  in_packs_of.template operator()<1>();
}

void run(const LayoutPlan& plan, Job& job) {
  for (int i = 0; i < kArrays; ++i) {
    const Array& output = job.outputs[i];
    with_float_type(job.input(i).dtype, [&]<class From>() {
      if constexpr (sizeof(From) <= 4) {
        const auto mover =
            output.spec.dtype == DType::kFloat16 ? move<From, Float16> : move<From, BFloat16>;
        mover(job, job.input(i), output, plan.stretches.at(i));
      }
    });
  }
}

}  // namespace
}  // namespace bevops::gpu

bevops::Backend bevops::attention_layout::cuda() {
  return make_backend<gpu::LayoutPlan, gpu::plan, gpu::run>();
}

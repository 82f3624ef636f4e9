// How one thread reads and writes its share of a row of channels. There are two forms, with the
// same functions: 16-byte packs of a known type, and single channels of any type and stride.
#pragma once

#include "core/dispatch.h"
#include "cuda/elements.cuh"
#include "ops/sampling/cuda_plan.h"

namespace bevops::gpu {

template <class T>
struct PackedChannels {
  using Real = std::conditional_t<sizeof(T) == 8, double, float>;
  static constexpr int kSize = kPackBytes / sizeof(T);
  using Values = Pack<Real, kSize>;

  int64_t count;
  // Whether the output, or its gradient, is also made of whole aligned packs of T.
  bool samples_in_packs;

  static __device__ Values load_pixel(const ConstMatrix& features, int64_t row, int64_t channel) {
    const T* const at =
        reinterpret_cast<const T*>(features.data) + (row * features.row_stride) + channel;
    return convert_pack<Real>(*reinterpret_cast<const Pack<T, kSize>*>(at));
  }

  // Channels past the last are 0.
  __device__ Values load_sample(const ConstMatrix& row, int64_t channel) const {
    if (samples_in_packs) return load_pixel(row, 0, channel);
    Values values;
    BEVOPS_UNROLL
    for (int i = 0; i < kSize; ++i)
      values.at[i] = channel + i < count ? load<Real>(row, 0, channel + i) : 0;
    return values;
  }

  // The output has the features' type.
  __device__ void store_sample(const Matrix& row, int64_t channel, const Values& values) const {
    T* const first = reinterpret_cast<T*>(row.data) + (channel * row.column_stride);
    const Pack<T, kSize> narrow = convert_pack<T>(values);
    if (samples_in_packs) {
      *reinterpret_cast<Pack<T, kSize>*>(first) = narrow;
      return;
    }
    BEVOPS_UNROLL
    for (int i = 0; i < kSize; ++i) {
      if (channel + i < count) first[i * row.column_stride] = narrow.at[i];
    }
  }
};

template <class RealType>
struct SingleChannels {
  using Real = RealType;
  static constexpr int kSize = 1;
  using Values = Pack<Real, 1>;

  int64_t count;

  static __device__ Values load_pixel(const ConstMatrix& features, int64_t row, int64_t channel) {
    return {load<Real>(features, row, channel)};
  }
  __device__ Values load_sample(const ConstMatrix& row, int64_t channel) const {
    return load_pixel(row, 0, channel);
  }
  __device__ void store_sample(const Matrix& row, int64_t channel, const Values& values) const {
    store(row, 0, channel, values.at[0]);
  }
};

// Calls work(channels) with the planned form. A plan sees no addresses, so arrays that turn out not
// to be `aligned` are taken a channel at a time.
template <class Work>
void with_channels(const SamplingPlan& plan, bool aligned, const ConstImages& sample_values,
                   Work work) {
  const SamplingProblem& problem = plan.problem;
  if (!plan.in_packs || !aligned) {
    return with_real_type(problem.real,
                          [&]<class Real>() { work(SingleChannels<Real>{problem.channels}); });
  }
  const bool samples_in_packs = has_aligned_rows(sample_values) &&
                                plan.padded_channels == problem.channels &&
                                sample_values.first.dtype == problem.features.dtype;
  with_float_type(problem.features.dtype,
                  [&]<class T>() { work(PackedChannels<T>{problem.channels, samples_in_packs}); });
}

template <class Real, int kSize>
BEVOPS_LANEWISE void add_scaled(Pack<Real, kSize>& sum, Real weight,
                                const Pack<Real, kSize>& values) {
  BEVOPS_UNROLL
  for (int i = 0; i < kSize; ++i) sum.at[i] = MulAdd(weight, values.at[i], sum.at[i]);
}

}  // namespace bevops::gpu

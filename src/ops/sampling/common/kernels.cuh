// The two passes of sampling on CUDA. An operator supplies only a Sampler, which has
//
//   List                          a sample's points, as team_taps.cuh describes
//   locate(in(image), sample)     returns the List. A block calls in(image) once.
//
// If images are regions, what in() returns names its `source`, and its lists may have any length.
#pragma once

#include "cuda/channels.cuh"
#include "cuda/image_finder.cuh"
#include "ops/sampling/common/team_taps.cuh"

namespace bevops::gpu {

// Where a sample's gradients go, for each kind of parameter.
struct ParameterRows {
  Matrix of[kParameterKinds];
  int64_t sample;
};

// A block takes a stretch of one image's samples, so that the image stays in its cache.
struct SampleTiles {
  explicit SampleTiles(const SamplingPlan& plan)
      : per_image(ceil_div(plan.problem.samples, plan.tile_samples)),
        samples(plan.problem.samples),
        tile_samples(plan.tile_samples),
        team_shift(plan.team_shift) {}

  // Calls visit(sample, is_own). A warp's spare teams repeat the last sample, to stay in step.
  template <class Visit>
  BEVOPS_LANEWISE void for_each_sample(int64_t tile, Visit visit) const {
    const int64_t first = tile * tile_samples;
    const auto count = static_cast<int>(std::min<int64_t>(tile_samples, samples - first));
    const int in_warp = (thread_in_block() % kWarpSize) >> team_shift;
    BEVOPS_NO_UNROLL
    for (int i = thread_in_block() >> team_shift; i - in_warp < count;
         i += kBlockSize >> team_shift)
      visit(first + std::min(i, count - 1), i < count);
  }

  Divisor per_image;
  int64_t samples;
  int tile_samples;
  int team_shift;
};

// As many blocks as fit without spilling, since these kernels mostly wait for memory.
template <class Channels, class List>
constexpr int resident_sampling_blocks(bool backward) {
  const bool is_wide = sizeof(typename Channels::Real) == 8;
  if constexpr (requires { List::kResidentBlocks; }) return List::kResidentBlocks;
  if (List::kTaps > kQuad) return is_wide || !Channels::kIsPacked ? 1 : 2;
  if (!Channels::kIsPacked) return is_wide || backward ? 2 : 3;
  if (is_wide) return 2;
  return backward ? 3 : 4;
}

template <class Image>
concept IsRegion = requires(Image image) { image.source; };

template <class Image>
BEVOPS_LANEWISE int64_t source_of(const Image& image, int64_t number) {
  if constexpr (IsRegion<Image>) return image.source;
  return number;
}

// With kInStretches, a sum of any length does not drift.
template <class Values, bool kInStretches>
struct LongSum {
  static constexpr unsigned kStepsPerStretch = 256;

  BEVOPS_LANEWISE void count_step() {
    if (!kInStretches || ++steps % kStepsPerStretch != 0) return;
    earlier = total();
    latest = {};
  }

  BEVOPS_LANEWISE Values total() const {
    Values sum = latest;
    if constexpr (kInStretches)
      add_scaled(sum, std::remove_cvref_t<decltype(sum.at[0])>{1}, earlier);
    return sum;
  }

  Values latest = {}, earlier = {};
  unsigned steps = 0;
};

template <class Channels, class Sampler>
struct Gather {
  using Real = typename Channels::Real;
  using SampleTaps = TeamTaps<Real, typename Sampler::List>;
  static constexpr int kResidentBlocks =
      resident_sampling_blocks<Channels, typename Sampler::List>(false);

  Channels channels;
  Sampler sampler;
  SampleTiles tiles;
  ConstImageFinder features;
  ImageFinder output;

  __device__ void operator()(int64_t block) const {
    const Team team(block, tiles.team_shift);
    const Divisor::Result place = tiles.per_image.divide(block);
    const auto image = sampler.in(place.quotient);
    const ConstMatrix pixels = features[source_of(image, place.quotient)];
    const Matrix to = output[place.quotient];
    tiles.for_each_sample(place.remainder, [&](int64_t sample, bool is_own) {
      const auto list = sampler.locate(image, sample);
      const SampleTaps taps(team, list);
      BEVOPS_NO_UNROLL
      for (int64_t first = 0; first < channels.count; first += team.size * Channels::kSize) {
        // Spare lanes repeat the first lane's reads, since they must still help to find taps.
        const int64_t wanted = first + Channels::first_of(team.lane);
        const int64_t channel = wanted < channels.count ? wanted : first;
        LongSum<typename Channels::Values, IsRegion<decltype(image)>> sum;
        taps.for_each([&]<int kCount>(const Taps<Real, kCount>& some) {
          const auto values = channels.load_rows(pixels, some.rows, channel);
          BEVOPS_UNROLL
          for (int i = 0; i < kCount; ++i) add_scaled(sum.latest, some.weights.at[i], values.at[i]);
          sum.count_step();
        });
        if (is_own && wanted < channels.count) channels.store_row(to, sample, channel, sum.total());
      }
    });
  }
};

template <class Channels, class Sampler>
struct Backward {
  using Real = typename Channels::Real;
  using Values = typename Channels::Values;
  using SampleTaps = TeamTaps<Real, typename Sampler::List>;
  static constexpr int kResidentBlocks =
      resident_sampling_blocks<Channels, typename Sampler::List>(true);

  Channels channels;
  Sampler sampler;
  SampleTiles tiles;
  bool scatters, finds_parameter_grads;
  ConstImageFinder features, output_grads;
  ImageFinder feature_sums;  // of the real type
  ImageFinder parameter_grads[kParameterKinds];

  __device__ void operator()(int64_t block) const {
    const Team team(block, tiles.team_shift);
    const Divisor::Result place = tiles.per_image.divide(block);
    const auto image = sampler.in(place.quotient);
    const ConstMatrix pixels = features[place.quotient];
    const ConstMatrix grad = output_grads[place.quotient];
    const Matrix sums = feature_sums[place.quotient];
    ParameterRows to{{parameter_grads[0][place.quotient], parameter_grads[1][place.quotient]}};
    const int first = Channels::first_of(team.lane);
    tiles.for_each_sample(place.remainder, [&](int64_t sample, bool is_own) {
      const int64_t end = is_own ? channels.count : 0;
      const Share held = first < end ? load_share(team, grad, sample, first) : Share{};
      const auto multiply = [&]<int kCount>(const Taps<Real, kCount>& some) {
        Pack<Real, kCount> products = {};
        Share share = held;
        BEVOPS_NO_UNROLL
        for (int64_t channel = first; channel < end;) {
          take(team, some, share, channel, pixels, sums, products);
          channel += team.size * Channels::kSize;
          if (channel < end) share = load_share(team, grad, sample, channel);
        }
        return products;
      };
      const auto list = sampler.locate(image, sample);
      to.sample = sample;
      SampleTaps(team, list).find_grads(multiply, is_own && finds_parameter_grads, to);
    });
  }

  // A thread's channels of the output's gradient: those that it multiplies, and those that it adds.
  struct Share {
    Values multiplied, added;
  };

  // Scalar atomics on a pack would each touch a quarter of a sector. So a team deals the same
  // channels out again, with neighbouring lanes side by side.
  static constexpr bool kDealsAgain = Channels::kIsPacked && !kAddsPacks<Real>;

  struct Dealt {
    SpacedChannels<Real, Channels::kSize> channels;
    int64_t first;
  };

  BEVOPS_LANEWISE Dealt dealt_again(const Team& team, int64_t channel) const {
    const int64_t first = channel - Channels::first_of(team.lane);
    const auto left =
        static_cast<int>(std::min<int64_t>(channels.count - first, team.size * Channels::kSize));
    return {{channels.count, (left + Channels::kSize - 1) / Channels::kSize}, first + team.lane};
  }

  BEVOPS_LANEWISE Share load_share(const Team& team, const ConstMatrix& grad, int64_t sample,
                                   int64_t channel) const {
    const Values values = channels.load_row(grad, sample, channel);
    if constexpr (kDealsAgain) {
      const Dealt dealt = dealt_again(team, channel);
      return {values, dealt.channels.load_row(grad, sample, dealt.first)};
    } else {
      return {values, values};
    }
  }

  // Atomics go out while the pixels are on their way.
  template <int kCount>
  BEVOPS_LANEWISE void take(const Team& team, const Taps<Real, kCount>& taps, const Share& grad,
                            int64_t channel, const ConstMatrix& pixels, const Matrix& sums,
                            Pack<Real, kCount>& products) const {
    Pack<Values, kCount> values = {};
    if (finds_parameter_grads) values = channels.load_rows(pixels, taps.rows, channel);
    BEVOPS_UNROLL
    for (int tap = 0; tap < kCount; ++tap) {
      Values scaled;
      BEVOPS_UNROLL
      for (int i = 0; i < Channels::kSize; ++i)
        scaled.at[i] = taps.weights.at[tap] * grad.added.at[i];
      if (!scatters || taps.rows.at[tap] == kOutside) continue;
      if constexpr (kDealsAgain) {
        const Dealt dealt = dealt_again(team, channel);
        dealt.channels.add_to_row(sums, taps.rows.at[tap], dealt.first, scaled);
      } else {
        channels.add_to_row(sums, taps.rows.at[tap], channel, scaled);
      }
    }
    BEVOPS_UNROLL
    for (int tap = 0; tap < kCount; ++tap) {
      if (taps.rows.at[tap] == kOutside) continue;
      BEVOPS_UNROLL
      for (int i = 0; i < Channels::kSize; ++i)
        products.at[tap] = MulAdd(grad.multiplied.at[i], values.at[tap].at[i], products.at[tap]);
    }
  }
};

}  // namespace bevops::gpu

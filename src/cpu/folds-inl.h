// What the kernels that reduce rows share: how vectors cover a row, and which value wins.
#if defined(BEVOPS_CPU_FOLDS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BEVOPS_CPU_FOLDS_INL_H
#undef BEVOPS_CPU_FOLDS_INL_H
#else
#define BEVOPS_CPU_FOLDS_INL_H
#endif

#include "core/reducing.h"
#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {

#include "core/maximum.inc"

enum class Fold : uint8_t { kSum, kExtreme, kWinners };

// Vectors that cover kSpan channels, of a row that has at least kCap. Those that would pass its end
// overlap the ones before, and repeat their work.
template <class Total, int kCap, int kSpan>
struct Strip {
  using D = hn::CappedTag<Total, kCap>;
  static constexpr int kVectors = std::min<int>(8, kSpan / kLanes<D>);
  static constexpr int64_t kChannels = kVectors * kLanes<D>;

  HWY_INLINE Strip(int64_t first, int64_t width) {
    BEVOPS_UNROLL
    for (int v = 0; v < kVectors; ++v)
      at[v] = kSpan == 1 ? 0 : std::min(first + (v * kLanes<D>), width - kLanes<D>);
  }

  int64_t at[kVectors];
};

// One strip covers a row of this many channels or fewer.
inline constexpr int64_t kWidestNarrowRow = 16;

// Calls work<Strip, Fold>().
template <class Total, bool kOnlyNarrow, class Work>
HWY_INLINE void with_strip(int64_t width, Fold fold, Work work) {
  const auto run = [&]<int kCap, int kSpan>() HWY_ATTR {
    using S = Strip<Total, kCap, kSpan>;
    if (fold == Fold::kSum) return work.template operator()<S, Fold::kSum>();
    if (fold == Fold::kExtreme) return work.template operator()<S, Fold::kExtreme>();
    work.template operator()<S, Fold::kWinners>();
  };
  if (width == 1) return run.template operator()<1, 1>();
  if (width < 4) return run.template operator()<1, 3>();
  if (width <= 8) return run.template operator()<4, 8>();
  if constexpr (!kOnlyNarrow) {
    if (width > 32) return run.template operator()<16, 64>();
    if (width > kWidestNarrowRow) return run.template operator()<16, 32>();
  }
  run.template operator()<8, 16>();
}

inline Fold fold_for(Reduction reduction, const Reduced& reduced) {
  if (!is_extreme(reduction)) return Fold::kSum;
  return reduced.winners.data != nullptr ? Fold::kWinners : Fold::kExtreme;
}

// The bits that turn an order round, so that a minimum is a maximum.
template <class D>
HWY_INLINE hn::Vec<D> reversal_for(D d, Reduction reduction) {
  using Total = hn::TFromD<D>;
  if (reduction != Reduction::kMin) return hn::Zero(d);
  return hn::Set(d, std::is_integral_v<Total> ? Total{-1} : static_cast<Total>(-0.0));
}

template <class V>
HWY_INLINE auto exceeds(V value, V greatest) {
  if constexpr (std::is_integral_v<Lane<V>>) {
    return value > greatest;
  } else {
    return displaces(value, greatest);
  }
}

template <class Total>
HWY_INLINE void divide_into_mean(Total* sums, int64_t width, int64_t rows) {
  for (int64_t i = 0; i < width; ++i) sums[i] = mean_of(sums[i], rows);
}

}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

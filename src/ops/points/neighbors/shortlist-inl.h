// The nearest candidates so far, for one query in each lane. Candidates wait in a list, which
// sorting networks then merge into the best: no branch depends on a distance, and the cost of a
// candidate grows only as log² k.
#if defined(BEVOPS_OPS_NEIGHBORS_SHORTLIST_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BEVOPS_OPS_NEIGHBORS_SHORTLIST_INL_H
#undef BEVOPS_OPS_NEIGHBORS_SHORTLIST_INL_H
#else
#define BEVOPS_OPS_NEIGHBORS_SHORTLIST_INL_H
#endif

#include <bit>
#include <limits>

#include "core/runtime/interruption.h"
#include "cpu/simd-inl.h"
#include "ops/points/common/points.h"
#include "ops/points/neighbors/knn_plan.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {

// A distance and an index in each 64-bit lane, which order by distance and then by index. A float's
// bits above an index make a double with that order, so one Min compares both. A vector of float
// distances therefore makes two rows.
template <class Real>
struct Row {
  using D = hn::ScalableTag<double>;
  using Distances = hn::Vec<hn::ScalableTag<Real>>;
  static constexpr bool kPacked = sizeof(Real) == 4;
  static constexpr int kPerVector = kPacked ? 2 : 1;
  static constexpr int kWords = kPacked ? 1 : 2;
  static constexpr int64_t kWidth = kLanes<D>;
  static constexpr int64_t kPitch = kWords * kWidth;  // in memory

  // The lane of a vector that goes to lane `i` of its rows, counted through both.
  static constexpr int64_t source_lane(int64_t i) {
    return kPacked ? (i % kWidth / 2 * 4) + (i / kWidth * 2) + (i % 2) : i;
  }

  static HWY_INLINE Row of(Distances distances, Distances indices, [[maybe_unused]] int which) {
    if constexpr (kPacked) {
      const hn::ScalableTag<Real> d;
      return {{hn::BitCast(D(), which == 0 ? hn::InterleaveLower(d, indices, distances)
                                           : hn::InterleaveUpper(d, indices, distances))}};
    } else {
      return {{distances, indices}};
    }
  }

  // It comes after every point, even one whose distance overflows.
  static HWY_INLINE Distances no_distance() { return hn::Inf(hn::ScalableTag<Real>()); }
  static HWY_INLINE Distances no_index() { return splat<Distances>(index_as<Real>(kMaxPoints)); }
  static HWY_INLINE Row none() { return of(no_distance(), no_index(), 0); }

  static HWY_INLINE Row load(const double* rows, int64_t row) {
    Row result;
    for (int i = 0; i < kWords; ++i)
      result.words[i] = hn::Load(D(), rows + (row * kPitch) + (i * kWidth));
    return result;
  }
  HWY_INLINE void store(double* rows, int64_t row) const {
    for (int i = 0; i < kWords; ++i) hn::Store(words[i], D(), rows + (row * kPitch) + (i * kWidth));
  }
  static HWY_INLINE int64_t index_at(const double* rows, int64_t row, int64_t lane) {
    return static_cast<uint32_t>(
        std::bit_cast<uint64_t>(rows[(row * kPitch) + ((kWords - 1) * kWidth) + lane]));
  }

  HWY_INLINE hn::Mask<D> precedes(const Row& other) const {
    if constexpr (kPacked) {
      return words[0] < other.words[0];
    } else {
      return hn::Or(words[0] < other.words[0],
                    hn::And(words[0] == other.words[0], words[1] < other.words[1]));
    }
  }

  static HWY_INLINE void order(Row& first, Row& second) {
    if constexpr (kPacked) {
      const auto lower = hn::Min(first.words[0], second.words[0]);
      second.words[0] = hn::Max(first.words[0], second.words[0]);
      first.words[0] = lower;
    } else {
      const auto swaps = second.precedes(first);
      for (int i = 0; i < kWords; ++i) {
        const auto lower = hn::IfThenElse(swaps, second.words[i], first.words[i]);
        second.words[i] = hn::IfThenElse(swaps, first.words[i], second.words[i]);
        first.words[i] = lower;
      }
    }
  }

  hn::Vec<D> words[kWords];
};

// Bitonic networks over whole blocks of rows. Every comparison sends the lower row first, so a list
// that is not a power of two long simply skips those that would reach outside it.
template <class Real>
class Networks {
  using R = Row<Real>;
  static constexpr int64_t kBlock = neighbors::kRowsPerBlock;

 public:
  // `best` is sorted, and stays so. `waiting` is no longer, and has room to end its last block.
  static HWY_NOINLINE void merge(double* best, int64_t size, double* waiting, int64_t count) {
    for (; count % kBlock != 0; ++count) R::none().store(waiting, count);
    sort(waiting, count);
    // The lower of each opposite pair are the best of both lists, and they rise and then fall.
    for (int64_t i = 0; i < count; ++i) {
      R kept = R::load(best, size - 1 - i);
      R other = R::load(waiting, i);
      R::order(kept, other);
      kept.store(best, size - 1 - i);
    }
    // They still do, with imagined lowest rows in front.
    const auto whole = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(size)));
    finish(best, size, whole / 2, whole - size);
  }

 private:
  static HWY_INLINE void order_rows(double* rows, int64_t first, int64_t second) {
    R lower = R::load(rows, first);
    R upper = R::load(rows, second);
    R::order(lower, upper);
    lower.store(rows, first);
    upper.store(rows, second);
  }

  // Runs a network on each block, in registers. A comparison's two digits are its rows.
  template <int... kComparisons>
  static HWY_INLINE void within_blocks(double* rows, int64_t count) {
    for (int64_t first = 0; first < count; first += kBlock) {
      R block[kBlock];
      BEVOPS_UNROLL
      for (int64_t i = 0; i < kBlock; ++i) block[i] = R::load(rows, first + i);
      (R::order(block[kComparisons / 16], block[kComparisons % 16]), ...);
      BEVOPS_UNROLL
      for (int64_t i = 0; i < kBlock; ++i) block[i].store(rows, first + i);
    }
  }

  static HWY_INLINE void sort(double* rows, int64_t count) {
    // Batcher's odd-even merge sort.
    within_blocks<0x01, 0x23, 0x45, 0x67, 0x02, 0x13, 0x46, 0x57, 0x12, 0x56, 0x04, 0x15, 0x26,
                  0x37, 0x24, 0x35, 0x12, 0x34, 0x56>(rows, count);
    for (int64_t run = kBlock; run < count; run *= 2) {
      checkpoint_before(count);
      for (int64_t middle = run; middle < count; middle += 2 * run) {
        for (int64_t i = 0; i < std::min(run, count - middle); ++i)
          order_rows(rows, middle - 1 - i, middle + i);
      }
      finish(rows, count, run / 2, 0);
    }
  }

  // Sorts bitonic runs of twice `step` rows, the first of which begins `lead` rows early.
  static HWY_INLINE void finish(double* rows, int64_t count, int64_t step, int64_t lead) {
    for (; step >= kBlock; step /= 2) {
      for (int64_t first = 0; first + step < count; first += kBlock) {
        if (((first + lead) & step) != 0) continue;
        BEVOPS_UNROLL
        for (int64_t i = 0; i < kBlock; ++i) order_rows(rows, first + i, first + i + step);
      }
    }
    within_blocks<0x04, 0x15, 0x26, 0x37, 0x02, 0x13, 0x46, 0x57, 0x01, 0x23, 0x45, 0x67>(rows,
                                                                                          count);
  }
};

template <class Real>
class Shortlist {
  using R = Row<Real>;

 public:
  HWY_INLINE void begin(double* memory, int64_t k) {
    k_ = k;
    size_ = ceil_div(k, neighbors::kRowsPerBlock) * neighbors::kRowsPerBlock;
    best_ = memory;
    waiting_ = memory + (size_ * R::kPitch);
    count_ = 0;
    worst_ = R::none();
    for (int64_t i = 0; i < size_; ++i) worst_.store(best_, i);
  }

  HWY_INLINE hn::Mask<typename R::D> wants(const R& row) const { return row.precedes(worst_); }

  // Up to a block of offers may come between calls of keep_up.
  HWY_INLINE void offer(const R& row, bool is_real) {
    row.store(waiting_, count_);
    count_ +=
        static_cast<int>(is_real) & static_cast<int>(!hn::AllFalse(typename R::D(), wants(row)));
  }

  HWY_INLINE void keep_up() {
    if (count_ < size_) return;
    count_ -= size_;
    Networks<Real>::merge(best_, size_, waiting_ + (count_ * R::kPitch), size_);
    worst_ = R::load(best_, k_ - 1);
  }

  // Returns the sorted rows.
  HWY_INLINE const double* finish() const {
    if (count_ > 0) Networks<Real>::merge(best_, size_, waiting_, count_);
    return best_;
  }

 private:
  R worst_;
  double* best_;
  double* waiting_;
  int64_t k_;
  int64_t size_;
  int64_t count_;
};

}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// The kernels of one round of nms_bev on CUDA. A round measures its own pairs into a bit matrix,
// one block walks that matrix, and the boxes that it keeps then suppress those of later rounds.
#pragma once

#include "ops/boxes/common/prepare.cuh"

namespace bevops::gpu::suppression {

#include "ops/boxes/nms/suppression.inc"

inline constexpr int kWordBits = 32;
// The shared memory of a round's walk holds a word for each box, and one for each word of boxes.
inline constexpr int64_t kLongestRound = 4096;
static_assert(kLongestRound <= kBlockSize * kWordBits);
inline constexpr int kKeptPerThread = 8 * kWordBits;

// Boxes are numbered by rank, from the best score down.
struct Progress {
  int64_t kept;
  int64_t kept_before_round;
  // 2N less the lowest row that is not finite, or else N less the lowest NaN score's, or else 0.
  unsigned long long flaw;
  int64_t outcome;  // the number kept, or minus the flaw
};

template <class Real>
struct alignas(kPackBytes) Candidate {
  Outline<Real> outline;
  int64_t label;
};

template <class Real>
struct Judge {
  const PreparedBox* boxes;
  const Candidate<Real>* candidates;
  double threshold;
  Real share_of_areas;

  // Out of line, so that its registers are not the float path's.
  [[gnu::noinline]] __device__ static bool exceeds_in_double(const PreparedBox& a,
                                                             const PreparedBox& b,
                                                             double threshold) {
    return find_overlap(flat_pair(a.wide.box, b.wide.box), OverlapMode::kIou).value > threshold;
  }

  BEVOPS_LANEWISE bool exceeds(const PreparedBox& better, const PreparedBox& worse) const {
    if constexpr (sizeof(Real) == 4) {
      const BoxPair<float> pair = flat_pair(better.narrow.box, worse.narrow.box);
      const Overlap<float> overlap = find_overlap(pair, OverlapMode::kIou);
      const auto limit = static_cast<float>(threshold);
      if (!is_too_close(pair, overlap, limit)) return overlap.value > limit;
    }
    return exceeds_in_double(better, worse, threshold);
  }

  // Bit i says whether `rank` and rank_of(i) overlap too much, for i from `first` up to `end`. The
  // quick tests all come first, so that a warp's threads then measure their few pairs together.
  template <class RankOf>
  BEVOPS_LANEWISE unsigned clashes(int64_t rank, int first, int end, RankOf rank_of) const {
    const Candidate<Real> own = candidates[rank];
    unsigned near = 0;
    for (int i = first; i < end; ++i) {
      const Candidate<Real> other = candidates[rank_of(i)];
      if (own.label == other.label && may_exceed(own.outline, other.outline, share_of_areas))
        near |= 1U << i;
    }
    unsigned found = 0;
    for (; near != 0; near &= near - 1) {
      const int64_t other = rank_of(lowest_bit(near));
      if (exceeds(boxes[std::min(rank, other)], boxes[std::max(rank, other)]))
        found |= 1U << lowest_bit(near);
    }
    return found;
  }
};

struct NmsRound {
  int64_t first;  // rank
  int size, words;
  int64_t count, most_kept;
  unsigned* matrix;  // [size,words]: the later boxes of the round that each one would suppress
  uint8_t* living;
  uint32_t* kept;  // ranks
  Progress* progress;

  __device__ bool is_needless() const { return progress->kept >= most_kept || progress->flaw != 0; }
};

// A warp takes 32 rows of one word, so its threads all read the same other box.
template <class Real>
struct MeasureRound {
  NmsRound round;
  Judge<Real> judge;

  __device__ void operator()(int64_t block) const {
    const auto thread = static_cast<int>(thread_in_grid(block));
    const int row = thread % (round.words * kWordBits);
    const int word = thread / (round.words * kWordBits);
    if (row >= round.size || word >= round.words || word < row / kWordBits || round.is_needless())
      return;
    const int column = word * kWordBits;
    const int end =
        round.living[round.first + row] != 0 ? std::min(round.size - column, int{kWordBits}) : 0;
    round.matrix[(row * round.words) + word] =
        judge.clashes(round.first + row, std::max(row + 1 - column, 0), end,
                      [&](int i) { return round.first + column + i; });
  }
};

// One block. Thread w holds which of boxes 32w to 32w + 31 live. In turn, each settles its own, and
// the later threads strike out what those suppress.
struct WalkRound {
  NmsRound round;

  __device__ unsigned settle(int own, const unsigned* diagonal) const {
    unsigned living = 0;
    for (int row = own * kWordBits; row < std::min(round.size, (own + 1) * kWordBits); ++row) {
      living |= unsigned{round.living[round.first + row]} << (row % kWordBits);
    }
    auto* const settled = shared_memory<unsigned>();
    for (int word = 0; word < round.words; ++word) {
      // These are on their way while the word is being settled.
      const bool is_later = own > word && living != 0;
      unsigned suppressed[kWordBits] = {};
      BEVOPS_UNROLL
      for (int i = 0; i < kWordBits; ++i) {
        if (is_later) suppressed[i] = round.matrix[(((word * kWordBits) + i) * round.words) + own];
      }
      if (own == word) {
        for (unsigned rest = living; rest != 0; rest &= (rest - 1) & living) {
          living &= ~diagonal[(word * kWordBits) + lowest_bit(rest)];
        }
        settled[word] = living;
      }
      __syncthreads();
      if (!is_later) continue;
      const unsigned kept = settled[word];
      BEVOPS_UNROLL
      for (int i = 0; i < kWordBits; ++i) living &= (kept >> i) % 2 != 0 ? ~suppressed[i] : ~0U;
    }
    return living;
  }

  __device__ void operator()(int64_t /*block*/) const {
    const int own = thread_in_block();
    const bool needless = round.is_needless();
    int64_t kept = round.progress->kept;
    const int64_t kept_before = kept;
    auto* const settled = shared_memory<unsigned>();
    unsigned* const diagonal = settled + round.words;
    for (int row = own; row < round.size && !needless; row += kBlockSize) {
      diagonal[row] = round.matrix[(row * round.words) + (row / kWordBits)];
    }
    __syncthreads();
    if (!needless) {
      unsigned living = settle(own, diagonal);
      for (int word = 0; word < std::min(own, round.words); ++word) kept += __popc(settled[word]);
      for (; living != 0; living &= living - 1) {
        round.kept[kept++] =
            static_cast<uint32_t>(round.first + (own * kWordBits) + lowest_bit(living));
      }
    }
    if (own != kBlockSize - 1) return;
    const auto flaw = static_cast<int64_t>(round.progress->flaw);
    round.progress->kept = kept;
    round.progress->kept_before_round = kept_before;
    round.progress->outcome = flaw != 0 ? -flaw : std::min(kept, round.most_kept);
  }
};

// A thread takes one later box through some of the boxes that the round kept.
template <class Real>
struct SuppressLater {
  NmsRound round;
  Judge<Real> judge;
  int64_t blocks_of_boxes;

  __device__ void operator()(int64_t block) const {
    const int64_t rank = round.first + round.size + thread_in_grid(block % blocks_of_boxes);
    if (rank >= round.count || round.is_needless()) return;
    const int64_t begin =
        round.progress->kept_before_round + (block / blocks_of_boxes * kKeptPerThread);
    const int64_t end = std::min(round.progress->kept, begin + kKeptPerThread);
    // Threads that race on this flag all write 0, and a stale 1 costs only time.
    volatile uint8_t* const living = round.living + rank;
    for (int64_t first = begin; first < end && *living != 0; first += kWordBits) {
      const auto size = static_cast<int>(std::min(end - first, int64_t{kWordBits}));
      if (judge.clashes(rank, 0, size, [&](int i) { return int64_t{round.kept[first + i]}; }) != 0)
        *living = 0;
    }
  }
};

}  // namespace bevops::gpu::suppression

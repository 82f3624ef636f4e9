// nms_bev on CUDA. Boxes go in rounds, best first. A round measures its own pairs into a bit
// matrix, one block walks that matrix, and the boxes that it keeps then suppress those of later
// rounds. The host waits once, for the number kept.
#include "core/dispatch.h"
#include "core/index_vector.h"
#include "cuda/launch.cuh"
#include "cuda/primitives.h"
#include "ops/boxes/prepare.cuh"
#include "ops/nms_bev/nms.h"

namespace bevops::gpu {
namespace {

#include "ops/nms_bev/suppression.inc"

constexpr int kWordBits = 32;
// The shared memory of a round's walk holds a word for each box, and one for each word of boxes.
constexpr int64_t kLongestRound = 4096;
static_assert(kLongestRound <= kBlockSize * kWordBits);
constexpr int kKeptPerThread = 8 * kWordBits;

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

struct KeyScores {
  ConstMatrix scores;
  int64_t count;
  int unused_bits;
  uint64_t* keys;
  uint32_t* indices;
  Progress* progress;

  __device__ void operator()(int64_t block) const {
    const int64_t i = thread_in_grid(block);
    if (i >= count) return;
    const auto score = load<double>(scores, i, 0);
    if (IsNaN(score)) atomicMax(&progress->flaw, static_cast<unsigned long long>(count - i));
    keys[i] = nms::key_of_score(score) >> unused_bits;
    indices[i] = static_cast<uint32_t>(i);
  }
};

template <class Real>
struct ListCandidates {
  const PreparedBox* boxes;
  const uint32_t* order;
  IndexVector labels;
  int64_t count;
  Candidate<Real>* candidates;
  uint8_t* living;
  Progress* progress;

  __device__ void operator()(int64_t block) const {
    const int64_t rank = thread_in_grid(block);
    if (rank >= count) return;
    const Box<Real> box = boxes[rank].template in<Real>().box;
    if (IsNaN(box.x))
      atomicMax(&progress->flaw, static_cast<unsigned long long>((2 * count) - order[rank]));
    candidates[rank] = {outline_of(box), labels.data ? labels[order[rank]] : 0};
    living[rank] = 1;
  }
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
      if (own == word) {
        for (unsigned rest = living; rest != 0; rest &= (rest - 1) & living) {
          living &= ~diagonal[(word * kWordBits) + lowest_bit(rest)];
        }
        settled[word] = living;
      }
      __syncthreads();
      if (own <= word || living == 0) continue;
      const unsigned kept = settled[word];
      const unsigned* const rows = round.matrix + (word * kWordBits * round.words) + own;
      BEVOPS_UNROLL
      for (int i = 0; i < kWordBits; ++i)
        living &= (kept >> i) % 2 != 0 ? ~rows[i * round.words] : ~0U;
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

struct WriteKept {
  const uint32_t* kept;
  const uint32_t* order;
  int64_t count;
  int64_t* output;

  __device__ void operator()(int64_t block) const {
    const int64_t i = thread_in_grid(block);
    if (i < count) output[i] = order[kept[i]];
  }
};

struct NmsPlan : Plan {
  int64_t round = 0;
  Region keys, indices;  // two of each
  Region boxes, candidates, living, kept, matrix, progress;
};

void plan(NmsPlan& plan, const Call& call, const Platform& platform) {
  const int64_t count = call.input(nms::kBoxes).shape[0];
  plan.round =
      std::clamp<int64_t>(count, 1, std::min(kLongestRound, platform.fast_memory_bytes / 8));
  const int64_t words = ceil_div(plan.round, kWordBits);
  plan.variant = "rounds";
  plan.tile = {{"boxes", plan.round}};
  plan.tile_bytes = (plan.round + words) * 4;
  plan.split = split_blocks(blocks_for(count * words), platform);
  plan.keys = reserve(plan, count * 8, 2);
  plan.indices = reserve(plan, count * 4, 2);
  plan.boxes = reserve(plan, count * int64_t{sizeof(PreparedBox)});
  plan.candidates = reserve(plan, count * int64_t{sizeof(Candidate<double>)});
  plan.living = reserve(plan, count);
  plan.kept = reserve(plan, count * 4);
  plan.matrix = reserve(plan, plan.round * words * 4);
  plan.progress = reserve(plan, sizeof(Progress));
}

const uint32_t* order_by_score(const NmsPlan& plan, const Job& job) {
  const ArrayView& scores = job.input(nms::kScores);
  const int64_t count = scores.shape[0];
  const int unused_bits = scores.dtype == DType::kFloat64 ? 0
                                                          : std::numeric_limits<double>::digits -
                                                                std::numeric_limits<float>::digits;
  const SortArrays<uint64_t> arrays{
      {job.at<uint64_t>(plan.keys, 0), job.at<uint64_t>(plan.keys, 1)},
      {job.at<uint32_t>(plan.indices, 0), job.at<uint32_t>(plan.indices, 1)}};
  launch(job,
         KeyScores{matrix_of(scores, scores.strides[0], 0), count, unused_bits, arrays.keys[0],
                   arrays.values[0], job.at<Progress>(plan.progress)},
         blocks_for(count));
  return sort_pairs(job, arrays, count, ~uint64_t{0} >> unused_bits).values;
}

template <class Real>
void run_rounds(const NmsPlan& plan, const Job& job, const uint32_t* order) {
  const auto& options = job.call.options<NmsOptions>();
  const auto& labels = job.inputs[nms::kLabels];
  const int64_t count = job.input(nms::kBoxes).shape[0];
  auto* const boxes = job.at<PreparedBox>(plan.boxes);
  auto* const candidates = job.at<Candidate<Real>>(plan.candidates);
  NmsRound round{.count = count,
                 .most_kept = nms::most_kept(job.call),
                 .matrix = job.at<unsigned>(plan.matrix),
                 .living = job.at<uint8_t>(plan.living),
                 .kept = job.at<uint32_t>(plan.kept),
                 .progress = job.at<Progress>(plan.progress)};
  prepare_boxes(job, rotated::BoxReading::of(options), boxes,
                {rotated::rows_of(job.input(nms::kBoxes)), count, order});
  launch(job,
         ListCandidates<Real>{boxes, order, labels ? IndexVector(*labels) : IndexVector(), count,
                              candidates, round.living, round.progress},
         blocks_for(count));

  const Judge<Real> judge{boxes, candidates, options.iou_threshold,
                          static_cast<Real>(share_of_areas_for(options.iou_threshold))};
  for (; round.first < count; round.first += plan.round) {
    round.size = static_cast<int>(std::min(plan.round, count - round.first));
    round.words = static_cast<int>(ceil_div(round.size, kWordBits));
    launch(job, MeasureRound<Real>{round, judge},
           blocks_for(round.words * kWordBits * round.words));
    launch(job, WalkRound{round}, 1, plan.tile_bytes);
    const int64_t later = blocks_for(count - round.first - round.size);
    launch(job, SuppressLater<Real>{round, judge, later},
           later * ceil_div(round.size, kKeptPerThread));
  }
}

void run(const NmsPlan& plan, Job& job) {
  const int64_t count = job.input(nms::kBoxes).shape[0];
  if (count == 0) {
    job.allocate_output(0, {0});
    return;
  }
  auto* const progress = job.at<Progress>(plan.progress);
  clear(job, progress, sizeof(Progress));
  const uint32_t* const order = order_by_score(plan, job);
  with_real_type(job.input(nms::kBoxes).dtype,
                 [&]<class Real>() { run_rounds<Real>(plan, job, order); });

  const int64_t outcome = read_on_host(job, &progress->outcome);
  if (outcome < -count) nms::fail_on_row(nms::kBoxes, (2 * count) + outcome);
  if (outcome < 0) nms::fail_on_row(nms::kScores, count + outcome);
  launch(job,
         WriteKept{job.at<uint32_t>(plan.kept), order, outcome,
                   job.allocate_output(0, {outcome}).as<int64_t>()},
         blocks_for(outcome));
}

}  // namespace
}  // namespace bevops::gpu

bevops::Backend bevops::nms::cuda() { return make_backend<gpu::NmsPlan, gpu::plan, gpu::run>(); }

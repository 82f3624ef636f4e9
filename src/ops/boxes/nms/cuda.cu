// nms_bev on CUDA. Boxes go in rounds, best first. The host waits once, for the number kept,
// unless the result is padded.
#include "core/views/dispatch.h"
#include "core/views/index_vector.h"
#include "cuda/copy.h"
#include "cuda/sort.h"
#include "ops/boxes/nms/problem.h"
#include "ops/boxes/nms/rounds.cuh"

namespace bevops::gpu {
namespace {

using namespace suppression;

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

struct WriteKept {
  const uint32_t* kept;
  const uint32_t* order;
  const Progress* progress;
  int64_t length;
  int64_t* output;
  int64_t* count;  // or null

  __device__ void operator()(int64_t block) const {
    const int64_t i = thread_in_grid(block);
    const int64_t outcome = progress->outcome;
    if (i < length) output[i] = i < outcome ? int64_t{order[kept[i]]} : -1;
    if (i > 0 || count == nullptr) return;
    BEVOPS_DEVICE_ASSERT(outcome >= 0, "boxes must be finite, and scores must be numbers");
    *count = outcome;
  }
};

struct NmsPlan : Plan {
  int64_t round = 0;
  SortPlan sort;
  Region<PreparedBox> boxes;
  NumberRegion candidates;
  Region<uint8_t> living;
  Region<uint32_t> kept, matrix;
  Region<Progress> progress;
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
  plan.sort = {plan, count, 8};
  plan.boxes = reserve<PreparedBox>(plan, count);
  plan.candidates =
      reserve_for<Candidate>(plan, real_type_for(call.input(nms::kBoxes).dtype), count);
  plan.living = reserve<uint8_t>(plan, count);
  plan.kept = reserve<uint32_t>(plan, count);
  plan.matrix = reserve<uint32_t>(plan, plan.round * words);
  plan.progress = reserve<Progress>(plan, 1);
}

const uint32_t* order_by_score(const NmsPlan& plan, const Job& job) {
  const ArrayView& scores = job.input(nms::kScores);
  const int64_t count = scores.shape[0];
  const int unused_bits = scores.dtype == DType::kFloat64 ? 0
                                                          : std::numeric_limits<double>::digits -
                                                                std::numeric_limits<float>::digits;
  const SortArrays<uint64_t> arrays = plan.sort.arrays<uint64_t>(job);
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
                {rows_of(job.input(nms::kBoxes)), count, order});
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

int64_t wait_for_count(const Job& job, const Progress* progress) {
  const int64_t count = job.input(nms::kBoxes).shape[0];
  const int64_t outcome = count > 0 ? read_on_host(job, &progress->outcome) : 0;
  if (outcome < -count) nms::fail_on_row(job.call, nms::kBoxes, (2 * count) + outcome);
  if (outcome < 0) nms::fail_on_row(job.call, nms::kScores, count + outcome);
  return outcome;
}

void run(const NmsPlan& plan, Job& job) {
  auto* const progress = job.at<Progress>(plan.progress);
  clear(job, progress, sizeof(Progress));
  const uint32_t* order = nullptr;
  if (job.input(nms::kBoxes).shape[0] > 0) {
    order = order_by_score(plan, job);
    with_real_type(job.input(nms::kBoxes).dtype,
                   [&]<class Real>() { run_rounds<Real>(plan, job, order); });
  }
  const bool padded = nms::is_padded(job.call);
  const Array& kept =
      padded ? job.outputs[0] : job.allocate_output(0, {wait_for_count(job, progress)});
  launch(job,
         WriteKept{job.at<uint32_t>(plan.kept), order, progress, kept.spec.shape[0],
                   kept.as<int64_t>(), padded ? job.outputs[1].as<int64_t>() : nullptr},
         blocks_for(std::max<int64_t>(kept.spec.shape[0], padded ? 1 : 0)));
}

}  // namespace
}  // namespace bevops::gpu

bevops::Backend bevops::nms::cuda() { return make_backend<gpu::NmsPlan, gpu::plan, gpu::run>(); }

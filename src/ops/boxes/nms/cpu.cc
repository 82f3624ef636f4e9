// nms_bev on the CPU. Each kept box searches a tree for the living boxes near it, and measures them
// a vector at a time.
#include <algorithm>

#include "core/runtime/interruption.h"
#include "core/runtime/memory.h"
#include "core/views/dispatch.h"
#include "cpu/matrix.h"
#include "ops/boxes/nms/cpu_plan.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/boxes/nms/cpu.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "ops/boxes/nms/tree-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {
namespace {

using nms::Entry;
using nms::index_of;
using nms::NmsPlan;

// About what the L1 cache holds.
constexpr size_t kMostLeavesFetched = 32;

// A bit for each lane whose IoU is above the threshold. Only the `wanted` bits are sure.
template <class D>
HWY_NOINLINE HWY_FLATTEN uint32_t exceeding(D d, const PairLanes& given, double threshold,
                                            uint32_t wanted) {
  const auto pair = flat_pair(given.a.load_box<true>(d), given.b.load_box<false>(d));
  const auto overlap = find_overlap(pair, OverlapMode::kIou);
  const auto limit = splat<hn::Vec<D>>(threshold);
  if constexpr (std::is_same_v<hn::TFromD<D>, float>) {
    if (HWY_UNLIKELY((bits_of(d, is_too_close(pair, overlap, limit)) & wanted) != 0)) {
      uint32_t bits = 0;
      for_each_half([&](auto wide, int64_t lane) HWY_ATTR {
        bits |= exceeding(wide, given.advanced(lane), threshold, wanted) << lane;
      });
      return bits;
    }
  }
  return bits_of(d, overlap.value > limit);
}

BoxTile leaf_of(const NmsPlan& plan, const Job& job, int64_t leaf) {
  return {job.at<std::byte>(plan.leaves, leaf), kFanOut};
}

template <class Real>
void prepare_leaves(const NmsPlan& plan, const Job& job, const OutlineTree<Real>& tree) {
  constexpr int64_t kRowPitch = 8;
  const ArrayView& boxes = job.input(nms::kBoxes);
  const auto reading = BoxReading::of(job.call.options<NmsOptions>());
  const Entry* const by_place = job.at<Entry>(plan.by_place);
  job.for_each_task(plan.split, [&](int64_t /*worker*/, int64_t task) {
    const Range places = piece(task, nms::kLeavesPerTask * kFanOut, boxes.shape[0]);
    int64_t picks[nms::kLeavesPerTask * kFanOut];
    Real numbers[nms::kLeavesPerTask * kFanOut * kRowPitch];
    const Matrix rows = matrix_of(&numbers[0], kRowPitch);
    std::transform(by_place + places.begin, by_place + places.end, picks, index_of);
    bevops::load_picked_rows(rows_of(boxes), picks, rows, {places.size(), reading.columns});
    for (int64_t first = 0; first < places.size(); first += kFanOut) {
      const int64_t leaf = (places.begin + first) / kFanOut;
      const int64_t count = std::min(kFanOut, places.size() - first);
      prepare_tile(rows.from(first), count, reading, leaf_of(plan, job, leaf));
      tree.set_leaf(leaf, leaf_of(plan, job, leaf), count);
    }
  });
}

template <class Real>
HWY_INLINE void suppress_in_leaf(const OutlineTree<Real>& tree, const BoxLanes& box, BoxTile leaf,
                                 const Visit& visit, double threshold) {
  const hn::ScalableTag<Real> d;
  constexpr int64_t kWidth = kLanes<decltype(d)>;
  const uint32_t near = visit.near & tree.living_in(visit.node);
  if (near == 0) return;
  uint32_t suppressed = 0;
  for (int64_t lane = 0; lane < kFanOut; lane += kWidth) {
    const uint32_t wanted = (near >> lane) % (1U << kWidth);
    if (wanted != 0) suppressed |= exceeding(d, {box, {leaf, lane}}, threshold, wanted) << lane;
  }
  tree.remove(visit.node, suppressed & near);
}

// Moves the kept boxes' entries to the front of the order by score, and returns their number.
template <class Real>
int64_t suppress(const NmsPlan& plan, const Job& job) {
  const OutlineTree<Real> tree(plan, job);
  prepare_leaves(plan, job, tree);
  tree.build_on_leaves();

  const int64_t count = job.input(nms::kBoxes).shape[0];
  const int64_t most = nms::most_kept(job.call);
  const double threshold = job.call.options<NmsOptions>().iou_threshold;
  auto* const by_score = job.at<Entry>(plan.by_score);
  const Seat* const all_seats = job.at<Seat>(plan.seats);
  const auto fetch = [&](int64_t leaf) {
    prefetch(leaf_of(plan, job, leaf).boxes<Real>(),
             kFanOut * BoxTile::kBoxFields<Real> * sizeof(Real));
  };
  int64_t kept = 0;
  for (int64_t rank = 0; rank < count && kept < most;) {
    checkpoint();
    Seat seats[nms::kSearchesTogether];
    Entry entries[nms::kSearchesTogether];
    size_t size = 0;
    for (; rank < count && size < std::size(seats); ++rank) {
      entries[size] = by_score[rank];
      seats[size] = all_seats[index_of(by_score[rank])];
      size += tree.lives(seats[size].place) ? 1 : 0;
    }
    const std::span<const Visit> visits =
        tree.search({seats, size}, static_cast<Real>(share_of_areas_for(threshold)));
    for (const Visit& visit : visits.first(std::min(visits.size(), kMostLeavesFetched))) {
      fetch(visit.node);
      fetch(seats[visit.search].place / kFanOut);
    }

    auto visit = visits.begin();
    for (size_t i = 0; i < size && kept < most; ++i) {
      const uint32_t place = seats[i].place;
      // One of these may have suppressed another.
      const bool lives = tree.lives(place);
      if (lives) by_score[kept++] = entries[i];
      tree.remove(place / kFanOut, 1U << (place % kFanOut));
      const BoxLanes box{leaf_of(plan, job, place / kFanOut), place % kFanOut, true};
      for (; visit != visits.end() && visit->search == i; ++visit) {
        if (lives) suppress_in_leaf(tree, box, leaf_of(plan, job, visit->node), *visit, threshold);
      }
    }
  }
  return kept;
}

int64_t keep_best(const NmsPlan& plan, const Job& job) {
  return with_real_type(job.input(nms::kBoxes).dtype,
                        [&]<class Real>() { return suppress<Real>(plan, job); });
}

}  // namespace
}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bevops {
namespace {

using namespace nms;

HWY_EXPORT(keep_best);

void sort_boxes(const NmsPlan& plan, const Job& job) {
  const auto entries = [&job](const Region<Entry>& region) {
    return Entries{{job.at<Entry>(region, 0), static_cast<size_t>(job.input(kBoxes).shape[0])},
                   job.at<Entry>(region, 1)};
  };
  std::array<int64_t, 2> flaws{};
  job.for_each_task(plan.sorts, [&](int64_t /*worker*/, int64_t input) {
    flaws[input] = input == kBoxes
                       ? order_by_place(job.call, entries(plan.by_place), job.at<Site>(plan.sites),
                                        job.at<Seat>(plan.seats))
                       : order_by_score(job.input(kScores), entries(plan.by_score),
                                        job.at<double>(plan.scores));
  });
  for (const InputIndex input : {kBoxes, kScores}) {
    if (flaws[input] >= 0) fail_on_row(job.call, input, flaws[input]);
  }
}

void run(const NmsPlan& plan, Job& job) {
  if (job.input(kBoxes).shape[0] > 0) sort_boxes(plan, job);
  int64_t kept = most_kept(job.call);
  // No IoU is above 1.
  if (kept > 1 && job.call.options<NmsOptions>().iou_threshold < 1) {
    kept = HWY_DYNAMIC_DISPATCH(keep_best)(plan, job);
  }
  const Entry* const by_score = job.at<Entry>(plan.by_score);
  const Array& output = is_padded(job.call) ? job.outputs[0] : job.allocate_output(0, {kept});
  std::transform(by_score, by_score + kept, output.as<int64_t>(), index_of);
  if (!is_padded(job.call)) return;
  std::fill_n(output.as<int64_t>() + kept, output.spec.shape[0] - kept, -1);
  *job.outputs[1].as<int64_t>() = kept;
}

}  // namespace

Backend nms::cpu() { return make_backend<NmsPlan, plan_on_cpu, run>(); }

}  // namespace bevops
#endif

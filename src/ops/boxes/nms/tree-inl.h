// A tree over boxes in their order by place, which finds the living ones that a box may suppress.
// A node has the outlines of 16 nodes of the level below, or at level 0 of 16 boxes.
#if defined(BEVOPS_OPS_NMS_BEV_TREE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BEVOPS_OPS_NMS_BEV_TREE_INL_H
#undef BEVOPS_OPS_NMS_BEV_TREE_INL_H
#else
#define BEVOPS_OPS_NMS_BEV_TREE_INL_H
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "ops/boxes/common/tile-inl.h"
#include "ops/boxes/nms/cpu_plan.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {

#include "ops/boxes/nms/suppression.inc"

using nms::kFanOut;
using nms::Seat;
using nms::Visit;

template <class Real>
class OutlineTree {
  using D = hn::ScalableTag<Real>;
  using V = hn::Vec<D>;
  static constexpr int kLevelShift = std::countr_zero<uint64_t>(kFanOut);

 public:
  OutlineTree(const nms::NmsPlan& plan, const Job& job)
      : starts_(plan.level_starts),
        levels_(plan.levels),
        labelled_(job.inputs[nms::kLabels].has_value()),
        nodes_(job.at<Node>(plan.nodes)),
        living_(job.at<uint16_t>(plan.living)),
        visits_{job.at<Visit>(plan.visits, 0), job.at<Visit>(plan.visits, 1)} {}

  void set_leaf(int64_t leaf, BoxTile boxes, int64_t count) const {
    for (int64_t lane = 0; lane < kFanOut; lane += kLanes<D>) {
      const Outline<V> outline = outline_of(BoxLanes{boxes, lane}.box(D()));
      const V fields[] = {outline.bounds.low_x, outline.bounds.low_y, outline.bounds.high_x,
                          outline.bounds.high_y, outline.area};
      for (int i = 0; i < nms::kOutlineFields; ++i)
        hn::StoreU(fields[i], D(), nodes_[leaf][i] + lane);
    }
    living_[leaf] = first_bits(count);
  }

  void build_on_leaves() const {
    for (int level = 1; level < levels_; ++level) {
      const int64_t children = starts_[level] - starts_[level - 1];
      for (int64_t child = 0; child < round_up(children, kFanOut); ++child) {
        const int64_t parent = starts_[level] + (child / kFanOut);
        const Node& below = nodes_[starts_[level - 1] + std::min(child, children - 1)];
        for (int i = 0; i < nms::kOutlineFields; ++i) {
          const bool is_high_bound = i == 2 || i == 3;
          nodes_[parent][i][child % kFanOut] = extreme_of(below[i], is_high_bound);
        }
        if (child % kFanOut == 0) living_[parent] = first_bits(children - child);
      }
    }
  }

  HWY_INLINE uint32_t living_in(int64_t leaf) const { return living_[leaf]; }
  HWY_INLINE bool lives(uint32_t place) const {
    return (living_in(place / kFanOut) >> (place % kFanOut)) % 2 != 0;
  }

  HWY_INLINE void remove(int64_t leaf, uint32_t bits) const {
    int64_t node = leaf;
    for (int level = 0; level < levels_; ++level, node /= kFanOut) {
      uint16_t& living = living_[starts_[level] + node];
      living &= ~bits;
      if (living != 0) return;
      bits = 1U << (node % kFanOut);
    }
  }

  // For each seat in turn, the leaves with other living boxes of its label that its box may
  // suppress.
  HWY_NOINLINE std::span<const Visit> search(std::span<const Seat> seats,
                                             Real share_of_areas) const {
    Visit* visits = visits_[0];
    Visit* below = visits_[1];
    // From the lowest level at which one node has a whole label.
    uint32_t differing = 1;
    for (const Seat& seat : seats) differing |= seat.first ^ seat.last;
    const int top = (std::bit_width(differing) - 1) / kLevelShift;
    Real outlines[nms::kSearchesTogether][nms::kOutlineFields];
    size_t count = 0;
    for (const Seat& seat : seats) {
      for (int i = 0; i < nms::kOutlineFields; ++i)
        outlines[count][i] = nodes_[seat.place / kFanOut][i][seat.place % kFanOut];
      visits[count] = {seat.first >> (top * kLevelShift) >> kLevelShift,
                       static_cast<uint16_t>(count)};
      ++count;
    }

    for (int level = top; level >= 0; --level) {
      const std::span reached(visits, count);
      for (Visit& visit : reached)
        visit.near = matches(level, visit.node, outlines[visit.search], share_of_areas);
      if (labelled_) {
        for (Visit& visit : reached)
          visit.near &= within_label(level, visit.node, seats[visit.search]);
      }
      if (level == 0) break;
      count = list_children(reached, below) - below;
      std::swap(visits, below);
    }

    Visit* end = below;
    for (Visit visit : std::span(visits, count)) {
      const uint32_t place = seats[visit.search].place;
      visit.near &= ~(uint32_t{place / kFanOut == visit.node} << (place % kFanOut));
      *end = visit;
      end += visit.near != 0 ? 1 : 0;
    }
    return {below, end};
  }

 private:
  using Node = Real[nms::kOutlineFields][kFanOut];

  HWY_INLINE static uint32_t first_bits(int64_t count) {
    return (1U << std::clamp<int64_t>(count, 0, kFanOut)) - 1;
  }

  template <class Field>
  HWY_INLINE static Outline<V> outline_from(Field field) {
    return {{field(0), field(1), field(2), field(3)}, field(4)};
  }

  HWY_INLINE uint16_t matches(int level, int64_t node, const Real* outline,
                              Real share_of_areas) const {
    const Outline<V> box = outline_from([&](int i) HWY_ATTR { return hn::Set(D(), outline[i]); });
    const Node& children = nodes_[starts_[level] + node];
    uint32_t bits = 0;
    BEVOPS_UNROLL
    for (int64_t lane = 0; lane < kFanOut; lane += kLanes<D>) {
      const Outline<V> others =
          outline_from([&](int i) HWY_ATTR { return hn::LoadU(D(), children[i] + lane); });
      bits |= bits_of(D(), may_exceed(box, others, hn::Set(D(), share_of_areas))) << lane;
    }
    return bits & living_[starts_[level] + node];
  }

  // The children of a node that hold boxes of the seat's label.
  HWY_INLINE static uint32_t within_label(int level, int64_t node, const Seat& seat) {
    const auto child = [&](int64_t place) {
      return (place >> (level * kLevelShift)) - (node * kFanOut);
    };
    return first_bits(child(seat.last) + 1) & ~first_bits(child(seat.first));
  }

  HWY_INLINE static Visit* list_children(std::span<const Visit> visits, Visit* end) {
    for (const Visit visit : visits) {
      uint32_t bits = visit.near;
      // Most have three at most, which then need no branch.
      do {
        BEVOPS_UNROLL
        for (int i = 0; i < 3; ++i, bits &= bits - 1) {
          const int child = std::countr_zero(bits | (1U << kFanOut));
          *end = {static_cast<uint32_t>((visit.node * kFanOut) + child), visit.search};
          end += bits != 0 ? 1 : 0;
        }
      } while (bits != 0);
    }
    return end;
  }

  HWY_INLINE static Real extreme_of(const Real* field, bool largest) {
    V extreme = hn::LoadU(D(), field);
    for (int64_t lane = kLanes<D>; lane < kFanOut; lane += kLanes<D>) {
      const V more = hn::LoadU(D(), field + lane);
      extreme = largest ? hn::Max(extreme, more) : hn::Min(extreme, more);
    }
    return largest ? max_of_lanes(extreme) : min_of_lanes(extreme);
  }

  std::array<int64_t, nms::kMostLevels + 1> starts_;
  int levels_;
  bool labelled_;
  Node* nodes_;
  uint16_t* living_;  // a bit for each child that has a living box
  std::array<Visit*, 2> visits_;
};

}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

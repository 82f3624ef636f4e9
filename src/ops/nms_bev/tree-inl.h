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

#include "core/memory.h"
#include "ops/boxes/tile-inl.h"
#include "ops/nms_bev/cpu_plan.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {

#include "ops/nms_bev/suppression.inc"

using nms::kFanOut;

template <class D>
HWY_INLINE uint32_t bits_of(D d, hn::Mask<D> mask) {
  uint8_t bytes[8] = {};
  hn::StoreMaskBits(d, mask, bytes);
  return bytes[0] | (uint32_t{bytes[1]} << 8);
}

template <class Real>
class OutlineTree {
  using D = hn::ScalableTag<Real>;
  using V = hn::Vec<D>;
  static constexpr int kLevelShift = std::countr_zero<uint64_t>(kFanOut);

 public:
  OutlineTree(const nms::NmsPlan& plan, const Job& job)
      : starts_(plan.level_starts),
        levels_(plan.levels),
        nodes_(job.at<Node>(plan.nodes)),
        living_(job.at<uint16_t>(plan.living)),
        found_(job.at<uint32_t>(plan.found)) {}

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
          nodes_[parent][i][child % kFanOut] = extreme_of(below[i], i == 2 || i == 3);
        }
        if (child % kFanOut == 0) living_[parent] = first_bits(children - child);
      }
    }
  }

  HWY_INLINE bool lives(uint32_t place) const {
    return (living_[place / kFanOut] >> (place % kFanOut)) % 2 != 0;
  }

  HWY_INLINE void prefetch_leaf_of(uint32_t place) const {
    prefetch(nodes_ + (place / kFanOut), sizeof(Node));
  }

  HWY_INLINE void remove(int64_t leaf, uint32_t bits) const {
    for (int level = 0; level < levels_; ++level, leaf /= kFanOut) {
      if ((living_[starts_[level] + leaf] &= ~bits) != 0) return;
      bits = 1U << (leaf % kFanOut);
    }
  }

  // Calls visit(leaf, bits) with the living boxes of the seat's label that its box may suppress.
  template <class Visit>
  HWY_INLINE void search(const nms::Seat seat, V share_of_areas, Visit visit) const {
    const Outline<V> box = load(nodes_[seat.place / kFanOut], [&](const Real* field) HWY_ATTR {
      return hn::Set(D(), field[seat.place % kFanOut]);
    });
    const auto matches = [&](int level, int64_t node) HWY_ATTR {
      uint32_t bits = 0;
      BEVOPS_UNROLL
      for (int64_t lane = 0; lane < kFanOut; lane += kLanes<D>) {
        const Outline<V> others =
            load(nodes_[starts_[level] + node],
                 [&](const Real* field) HWY_ATTR { return hn::LoadU(D(), field + lane); });
        bits |= bits_of(D(), may_exceed(box, others, share_of_areas)) << lane;
      }
      const int64_t first = (seat.first >> (level * kLevelShift)) - (node * kFanOut);
      const int64_t last = (seat.last >> (level * kLevelShift)) - (node * kFanOut);
      return bits & living_[starts_[level] + node] & first_bits(last + 1) & ~first_bits(first);
    };

    // Level by level from the lowest node that has the whole label, so that reads overlap.
    const int top =
        (static_cast<int>(std::bit_width((seat.first ^ seat.last) | 1)) - 1) / kLevelShift;
    uint32_t* next = found_;
    uint32_t* end = found_;
    *end++ = seat.first >> (top * kLevelShift) >> kLevelShift;
    for (int level = top; level > 0; --level) {
      for (const uint32_t* const level_end = end; next < level_end; ++next) {
        for (uint32_t bits = matches(level, *next); bits != 0; bits &= bits - 1) {
          *end++ = (*next * kFanOut) + std::countr_zero(bits);
        }
      }
    }
    for (; next < end; ++next) {
      if (const uint32_t bits = matches(0, *next); bits != 0) visit(*next, bits);
    }
  }

 private:
  using Node = Real[nms::kOutlineFields][kFanOut];

  HWY_INLINE static uint32_t first_bits(int64_t count) {
    return (1U << std::clamp<int64_t>(count, 0, kFanOut)) - 1;
  }

  template <class Load>
  HWY_INLINE static Outline<V> load(const Node& node, Load field) {
    return {{field(node[0]), field(node[1]), field(node[2]), field(node[3])}, field(node[4])};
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
  Node* nodes_;
  uint16_t* living_;  // a bit for each child that has a living box
  uint32_t* found_;
};

}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// Farthest-point sampling of one scene on the CPU. The leaves of its k-d tree are gathered into
// wider and wider groups, each of which knows its box and its farthest point. A pick enters only
// the groups whose box is nearer to it than that, and a group looks for a new farthest point only
// when the old one has come nearer.
#if defined(BEVOPS_OPS_FARTHEST_SAMPLER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BEVOPS_OPS_FARTHEST_SAMPLER_INL_H
#undef BEVOPS_OPS_FARTHEST_SAMPLER_INL_H
#else
#define BEVOPS_OPS_FARTHEST_SAMPLER_INL_H
#endif

#include <bit>
#include <limits>
#include <span>

#include "core/runtime/interruption.h"
#include "core/runtime/lists.h"
#include "ops/points/common/dimensions.h"
#include "ops/points/common/forest.h"
#include "ops/points/common/points-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {

template <class Real>
class FarthestSampler {
  using D = hn::ScalableTag<Real>;
  using V = hn::Vec<D>;
  static constexpr int64_t kFanOut = 32;
  // Some milliseconds of picks that enter every leaf.
  static constexpr int64_t kCoordinatesPerCheck = 1 << 25;
  static constexpr Real kInfinity = std::numeric_limits<Real>::infinity();

 public:
  // The scene has a finite point. `distances` has room for all of them, and a vector more.
  FarthestSampler(const Forest<Real>& forest, Range scene, Real* distances)
      : points_(forest.points.part(forest.finite_places(scene))), distances_(distances) {
    std::fill_n(distances_, points_.size + kLanes<D>, kInfinity);
    List<uint32_t> leaves;
    list_leaves(forest, Forest<Real>::root(scene), leaves);
    lay_out(std::ssize(leaves));
    for (int64_t i = 0; i < leaves_; ++i) {
      const Range places = forest.nodes[leaves[i]].places();
      const auto begin = static_cast<int32_t>(places.begin - scene.begin);
      entries_[i] = {begin, static_cast<int32_t>(places.end - scene.begin), begin};
      farthest_[i] = kInfinity;
      for (int64_t axis = 0; axis < 2 * points_.dimensions; ++axis)
        boxes_[(axis * pitch_) + i] = forest.box(leaves[i]).low[axis];
    }
    for (int64_t i = leaves_; i <= top_; ++i) {
      if (entries_[i].end > 0) bound_group(i);
    }
  }

  // Writes indices less `origin`.
  void sample(int64_t start, int64_t origin, std::span<int64_t> picks) {
    int64_t place = place_of(start);
    const int64_t picks_per_check =
        1 + (kCoordinatesPerCheck / (points_.size * points_.dimensions));
    with_dimensions(points_.dimensions, [&]<int kDimensions>() HWY_ATTR {
      for (auto pick = picks.begin(); pick != picks.end();) {
        checkpoint();
        for (const auto end = pick + std::min(picks_per_check, picks.end() - pick); pick != end;) {
          *pick++ = points_.index(place) - origin;
          if (pick != picks.end()) approach<kDimensions>(top_, points_.data + place);
          place = entries_[top_].farthest_place;
        }
      }
    });
  }

 private:
  // A leaf and its places, or a group and its entries.
  struct Entry {
    int32_t begin = 0;
    int32_t end = 0;
    int32_t farthest_place = 0;
  };

  static void list_leaves(const Forest<Real>& forest, uint32_t id, List<uint32_t>& leaves) {
    const uint32_t children = forest.nodes[id].children;
    if (children == 0) return leaves.push_back(id);
    list_leaves(forest, children, leaves);
    list_leaves(forest, children + 1, leaves);
  }

  // Each level follows the one below, padded to whole groups with entries that nothing enters.
  void lay_out(int64_t leaves) {
    leaves_ = leaves;
    entries_.reserve((2 * leaves) + (2 * kFanOut));
    entries_.resize(leaves);
    for (Range level{0, leaves}; level.size() > 1;) {
      const int64_t next = round_up(level.end, kFanOut);
      entries_.resize(next);
      for (int64_t first = level.begin; first < level.end; first += kFanOut) {
        entries_.push_back({static_cast<int32_t>(first),
                            static_cast<int32_t>(std::min(first + kFanOut, level.end))});
      }
      level = {next, std::ssize(entries_)};
    }
    top_ = std::ssize(entries_) - 1;
    pitch_ = top_ + 1;
    farthest_.assign(pitch_, -1);
    boxes_.resize(2 * points_.dimensions * pitch_);
  }

  void bound_group(int64_t group) {
    const Entry entry = entries_[group];
    for (int64_t axis = 0; axis < 2 * points_.dimensions; ++axis) {
      Real* const column = boxes_.data() + (axis * pitch_);
      const auto [low, high] = std::minmax_element(column + entry.begin, column + entry.end);
      column[group] = axis < points_.dimensions ? *low : *high;
    }
    rank_group(group);
  }

  // That of the lowest index, if the point is not finite.
  int64_t place_of(int64_t index) const {
    const hn::RebindToSigned<D> di;
    for (int64_t i = 0; i < points_.size; i += kLanes<D>) {
      const auto indices = hn::BitCast(di, hn::LoadU(D(), points_.indices() + i));
      const auto found =
          hn::And(indices == splat<decltype(indices)>(index), first_lanes(di, points_.size - i));
      if (!hn::AllFalse(di, found)) return i + hn::FindFirstTrue(di, found);
    }
    return entries_[top_].farthest_place;
  }

  // A bit for each entry of a group, from a mask for each vector of them.
  template <class Test>
  static HWY_INLINE uint32_t entries_where(const Entry& group, Test test) {
    uint32_t bits = 0;
    BEVOPS_UNROLL
    for (int64_t i = 0; i < kFanOut; i += kLanes<D>)
      bits |= bits_of(D(), test(group.begin + i)) << i;
    return bits;
  }

  template <int kDimensions>
  HWY_INLINE void approach(int64_t id, const Real* pick) {
    const Entry entry = entries_[id];
    if (id < leaves_) {
      approach_points(entry, Repeated<Real, kDimensions>(pick, points_.pitch));
      if (distances_[entry.farthest_place] != farthest_[id]) rank_leaf(id);
    } else {
      approach_entries<kDimensions>(entry, pick);
      if (distances_[entry.farthest_place] != farthest_[id]) rank_group(id);
    }
  }

  // The last vector reaches into the next leaf, whose points get their true distances too.
  template <int kDimensions>
  HWY_INLINE void approach_points(const Entry& leaf, const Repeated<Real, kDimensions>& pick) {
    const Points<Real> points = points_;
    Real* const distances = distances_;
    for (int64_t i = leaf.begin; i < leaf.end; i += kLanes<D>) {
      hn::StoreU(hn::Min(pick.distances(points, i), hn::LoadU(D(), distances + i)), D(),
                 distances + i);
    }
  }

  template <int kDimensions>
  HWY_NOINLINE void approach_entries(const Entry& group, const Real* pick) {
    const Repeated<Real, kDimensions> point(pick, points_.pitch);
    const int64_t dimensions = kDimensions != 0 ? kDimensions : points_.dimensions;
    uint32_t near = entries_where(group, [&](int64_t i) HWY_ATTR {
      const V distance = sum_of_squares(dimensions, [&](int64_t axis) HWY_ATTR {
        const Real* const low = boxes_.data() + (axis * pitch_) + i;
        return gap_to_box(point[axis], hn::LoadU(D(), low),
                          hn::LoadU(D(), low + (dimensions * pitch_)));
      });
      return distance < hn::LoadU(D(), farthest_.data() + i);
    });
    for (; near != 0; near &= near - 1)
      approach<kDimensions>(group.begin + std::countr_zero(near), pick);
  }

  // A leaf is in index order, so its first farthest point wins a tie.
  void rank_leaf(int64_t id) {
    const hn::RebindToSigned<D> di;
    using Places = hn::Vec<decltype(di)>;
    Entry& leaf = entries_[id];
    const Real* const distances = distances_ + leaf.begin;
    V farthest = splat<V>(-1);
    Places first = hn::Zero(di);
    for_each_vector(D(), leaf.end - leaf.begin, [&](int64_t i, int64_t count) HWY_ATTR {
      const V v = hn::IfThenElse(first_lanes(D(), count), hn::LoadU(D(), distances + i), farthest);
      first = hn::IfThenElse(hn::RebindMask(di, v > farthest), splat<Places>(i), first);
      farthest = hn::Max(farthest, v);
    });
    const V most = hn::MaxOfLanes(D(), farthest);
    farthest_[id] = hn::GetLane(most);
    leaf.farthest_place = leaf.begin + static_cast<int32_t>(min_of_lanes(hn::IfThenElse(
                                           hn::RebindMask(di, farthest == most),
                                           first + hn::Iota(di, 0), splat<Places>(kMaxPoints))));
  }

  void rank_group(int64_t id) {
    Entry& group = entries_[id];
    const auto farthest = [&](int64_t i) HWY_ATTR { return hn::LoadU(D(), farthest_.data() + i); };
    V most = farthest(group.begin);
    for (int64_t i = kLanes<D>; i < kFanOut; i += kLanes<D>)
      most = hn::Max(most, farthest(group.begin + i));
    most = hn::MaxOfLanes(D(), most);
    uint32_t tied = entries_where(group, [&](int64_t i) HWY_ATTR { return farthest(i) == most; });
    int32_t place = entries_[group.begin + std::countr_zero(tied)].farthest_place;
    while ((tied &= tied - 1) != 0) {
      const int32_t other = entries_[group.begin + std::countr_zero(tied)].farthest_place;
      if (points_.index(other) < points_.index(place)) place = other;
    }
    farthest_[id] = hn::GetLane(most);
    group.farthest_place = place;
  }

  Points<Real> points_;
  Real* distances_;  // from each point to its nearest pick
  int64_t leaves_ = 0;
  int64_t top_ = 0;
  int64_t pitch_ = 0;
  List<Entry> entries_;
  List<Real> farthest_;
  List<Real> boxes_;  // a column for each low bound, and then for each high one
};

}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

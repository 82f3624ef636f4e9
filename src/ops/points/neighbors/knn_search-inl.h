// The CPU's search for the k nearest. A packet of queries that lie close together, one in each
// lane, walks a k-d tree as one, and enters a node while any of them can gain by it.
#if defined(BEVOPS_OPS_NEIGHBORS_KNN_SEARCH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BEVOPS_OPS_NEIGHBORS_KNN_SEARCH_INL_H
#undef BEVOPS_OPS_NEIGHBORS_KNN_SEARCH_INL_H
#else
#define BEVOPS_OPS_NEIGHBORS_KNN_SEARCH_INL_H
#endif

#include "core/runtime/interruption.h"
#include "core/runtime/memory.h"
#include "ops/points/common/points-inl.h"
#include "ops/points/neighbors/shortlist-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {

// What the packets of one scene share.
template <class Real>
struct KnnScene {
  const Forest<Real>& forest;
  uint32_t root;
  int64_t k;  // the scene has at least so many to give
  bool skips_self;
  const int64_t* starts;
  int64_t* neighbors;
  // One worker's memory.
  Real* packet;
  double* shortlists;
  int64_t shortlists_size;
};

// The distances of several points at once, since each sum waits for its last step.
template <class V>
struct Several {
  static constexpr int kCount = 4;

  template <class Make>
  static HWY_INLINE Several each(Make make) {
    return {{make(0), make(1), make(2), make(3)}};
  }
  HWY_INLINE Several operator+(const Several& other) const {
    return each([&](int i) HWY_ATTR { return at[i] + other.at[i]; });
  }
  HWY_INLINE Several operator*(const Several& other) const {
    return each([&](int i) HWY_ATTR { return at[i] * other.at[i]; });
  }

  V at[kCount];
};

// kDimensions is 0 if the number is known only at run time.
template <class Real, int kDimensions>
class PacketSearch {
  using D = hn::ScalableTag<Real>;
  using V = hn::Vec<D>;
  using R = Row<Real>;

 public:
  static HWY_NOINLINE HWY_FLATTEN void run(const KnnScene<Real>& scene,
                                           const Points<Real>& queries) {
    for (int64_t first = 0; first < queries.size; first += kLanes<D>) {
      checkpoint();
      const Points<Real> packet = queries.part({first, std::min(first + kLanes<D>, queries.size)});
      PacketSearch search(scene, packet);
      search.walk(scene.root);
      search.write(scene, packet);
    }
  }

 private:
  // Spare lanes repeat the last query.
  HWY_INLINE PacketSearch(const KnnScene<Real>& scene, const Points<Real>& queries)
      : forest_(scene.forest), packet_(scene.packet), skips_self_(scene.skips_self) {
    for (int64_t axis = 0; axis <= dimensions(); ++axis) {
      BEVOPS_UNROLL
      for (int64_t i = 0; i < kLanes<D>; ++i) {
        scene.packet[(axis * kLanes<D>)+R::source_lane(i)] =
            queries.column(axis)[std::min(i, queries.size - 1)];
      }
    }
    for (int64_t i = 0; i < queries.size; ++i) {
      prefetch(scene.neighbors + scene.starts[queries.index(i)],
               std::min(scene.k, kPrefetchedNeighbors) * size_of(DType::kInt64));
    }
    BEVOPS_UNROLL
    for (int i = 0; i < R::kPerVector; ++i)
      lists_[i].begin(scene.shortlists + (i * scene.shortlists_size / R::kPerVector), scene.k);
  }

  HWY_INLINE int64_t dimensions() const {
    return kDimensions != 0 ? kDimensions : forest_.points.dimensions;
  }
  HWY_INLINE V query(int64_t axis) const { return hn::Load(D(), packet_ + (axis * kLanes<D>)); }

  HWY_INLINE V distance_to_box(uint32_t node) const {
    const Real* const low = forest_.boxes + (2 * dimensions() * node);
    return sum_of_squares(dimensions(), [&](int64_t axis) HWY_ATTR {
      return gap_to_box(query(axis), splat<V>(low[axis]), splat<V>(low[dimensions() + axis]));
    });
  }

  // The lowest index settles ties, so that a crowd of duplicates is left once k of them are in.
  HWY_INLINE bool can_gain(const TreeNode& node, V distance) const {
    const V index = splat<V>(index_as<Real>(node.lowest_index));
    auto wanted = lists_[0].wants(R::of(distance, index, 0));
    if constexpr (R::kPacked) wanted = hn::Or(wanted, lists_[1].wants(R::of(distance, index, 1)));
    return !hn::AllFalse(typename R::D(), wanted);
  }

  HWY_INLINE void walk(uint32_t root) {
    uint32_t ids[kMaxTreeDepth + 1];
    V distances[kMaxTreeDepth + 1];
    int64_t waiting = 0;
    uint32_t id = root;
    for (;;) {
      const TreeNode& node = forest_.nodes[id];
      if (node.children == 0) {
        scan(node.places());
      } else {
        // The child that is nearer to more queries goes on top.
        const TreeNode* const children = forest_.nodes + node.children;
        const V first = distance_to_box(node.children);
        const V second = distance_to_box(node.children + 1);
        const int64_t lead =
            (2 * (count_true(D(), first < second) - count_true(D(), second < first))) +
            (children[0].lowest_index < children[1].lowest_index ? 1 : 0);
        const int64_t first_on_top = lead > 0 ? 1 : 0;
        ids[waiting + first_on_top] = node.children;
        distances[waiting + first_on_top] = first;
        ids[waiting + 1 - first_on_top] = node.children + 1;
        distances[waiting + 1 - first_on_top] = second;
        waiting += 2;
      }
      do {
        if (waiting == 0) return;
        id = ids[--waiting];
      } while (!can_gain(forest_.nodes[id], distances[waiting]));
    }
  }

  HWY_INLINE void scan(Range places) {
    const Points<Real> points = forest_.points;
    for (int64_t first = places.begin; first < places.end; first += Several<V>::kCount) {
      const Several<V> distances = sum_of_squares(dimensions(), [&](int64_t axis) HWY_ATTR {
        const V from = query(axis);
        const Real* const column = points.column(axis) + first;
        return Several<V>::each([&](int i) HWY_ATTR { return from - splat<V>(column[i]); });
      });
      BEVOPS_UNROLL
      for (int i = 0; i < Several<V>::kCount; ++i) {
        offer(distances.at[i], splat<V>(points.column(dimensions())[first + i]),
              first + i < places.end);
      }
      BEVOPS_UNROLL
      for (int i = 0; i < R::kPerVector; ++i) lists_[i].keep_up();
    }
  }

  HWY_INLINE void offer(V distance, V index, bool is_real) {
    if (skips_self_) {
      const hn::RebindToSigned<D> di;
      const auto is_self =
          hn::RebindMask(D(), hn::BitCast(di, index) == hn::BitCast(di, query(dimensions())));
      distance = hn::IfThenElse(is_self, R::no_distance(), distance);
      index = hn::IfThenElse(is_self, R::no_index(), index);
    }
    BEVOPS_UNROLL
    for (int i = 0; i < R::kPerVector; ++i) lists_[i].offer(R::of(distance, index, i), is_real);
  }

  HWY_INLINE void write(const KnnScene<Real>& scene, const Points<Real>& queries) const {
    const int64_t k = scene.k;
    BEVOPS_UNROLL
    for (int i = 0; i < R::kPerVector; ++i) {
      const double* const rows = lists_[i].finish();
      for (int64_t lane = 0; lane < std::min(R::kWidth, queries.size - (i * R::kWidth)); ++lane) {
        int64_t* const to = scene.neighbors + scene.starts[queries.index((i * R::kWidth) + lane)];
        for (int64_t row = 0; row < k; ++row) to[row] = R::index_at(rows, row, lane);
      }
    }
  }

  static constexpr int64_t kPrefetchedNeighbors = 32;

  const Forest<Real> forest_;
  const Real* const packet_;
  const bool skips_self_;
  Shortlist<Real> lists_[R::kPerVector];
};

}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// A key interleaves the bits of a point's distances along a ruler for each axis. A ruler is made
// from a sample of the points. It has true scale near them, and leaves out the empty stretches
// between, so neither outliers nor far clusters use up the key's few bits.
#include "ops/points/common/z_order.cuh"

#include <bit>
#include <limits>

namespace bevops::gpu {
namespace {

constexpr int kMarks = 64;
constexpr int kMostAxes = 16;
// A ruler reaches this many typical gaps past each mark. An even cloud's longest gap is about 7.
constexpr int kReachInGaps = 16;
// As many as a float's distance holds.
constexpr int kMostBitsPerAxis = 21;

template <class Real>
struct Ruler {
  Real marks[kMarks];  // rising
  float distances[kMarks];
};

// Distances are in units of the reach.
template <class Real>
struct Rulers {
  Ruler<Real> along[kMostAxes];
  Real per_reach;
  float longest;
};

// One block, with a thread for each mark of a few axes at a time.
template <class Real>
struct MakeRulers {
  struct Shared {
    Real drawn[kMostAxes][kMarks];
    Real sorted[kMostAxes][kMarks];
    Real typical_gap[kMostAxes];
    float length[kMostAxes];
  };

  Columns<Real> cloud;
  int axes;
  Rulers<Real>* rulers;

  template <class Step>
  BEVOPS_LANEWISE void for_each_mark(Step step) const {
    for (int i = thread_in_block(); i < axes * kMarks; i += kBlockSize)
      step(i / kMarks, i % kMarks);
    __syncthreads();
  }

  static BEVOPS_LANEWISE int rank_of(const Real* values, int own) {
    int rank = 0;
    for (int i = 0; i < kMarks; ++i)
      rank += values[i] < values[own] || (values[i] == values[own] && i < own) ? 1 : 0;
    return rank;
  }

  __device__ void operator()(int64_t /*block*/) const {
    // Small enough that no gap overflows. Min and Max pass over NaN.
    constexpr Real kFarthest = std::numeric_limits<Real>::max() / 4;
    Shared& shared = *shared_memory<Shared>();
    for_each_mark([&](int axis, int mark) {
      // Golden-ratio steps fall in with no period of the points.
      const auto point = static_cast<int64_t>(
          (uint64_t{static_cast<uint32_t>(mark) * 0x9E3779B9U} * cloud.size) >> 32);
      shared.drawn[axis][mark] = Max(Min(cloud.at(point, axis), kFarthest), -kFarthest);
    });
    for_each_mark([&](int axis, int mark) {
      shared.sorted[axis][rank_of(shared.drawn[axis], mark)] = shared.drawn[axis][mark];
    });
    auto& gaps = shared.drawn;
    for_each_mark([&](int axis, int mark) {
      gaps[axis][mark] = shared.sorted[axis][mark] - shared.sorted[axis][std::max(mark - 1, 0)];
    });
    // The median of those that are not 0, since padding and lattices repeat their coordinates.
    for_each_mark([&](int axis, int mark) {
      int zeros = 0;
      for (const Real gap : gaps[axis]) zeros += gap == 0 ? 1 : 0;
      if (rank_of(gaps[axis], mark) == (zeros + kMarks - 1) / 2)
        shared.typical_gap[axis] = gaps[axis][mark];
    });
    Real typical_gap = std::numeric_limits<Real>::min();
    for (int axis = 0; axis < axes; ++axis)
      typical_gap = Max(typical_gap, shared.typical_gap[axis]);
    const Real per_reach = 1 / typical_gap / kReachInGaps;
    for_each_mark([&](int axis, int mark) {
      float distance = 1;
      for (int i = 1; i <= mark; ++i)
        distance += static_cast<float>(Min<Real>(gaps[axis][i] * per_reach, 2));
      rulers->along[axis].marks[mark] = shared.sorted[axis][mark];
      rulers->along[axis].distances[mark] = distance;
      if (mark == kMarks - 1) shared.length[axis] = distance + 1;
    });
    if (thread_in_block() != 0) return;
    float longest = 0;
    for (int axis = 0; axis < axes; ++axis) longest = Max(longest, shared.length[axis]);
    rulers->per_reach = per_reach;
    rulers->longest = longest;
  }
};

// From the top: the scene's rank, a bit that is set if the point is not finite, and the axes' bits.
template <class Real>
struct WriteKeys {
  Columns<Real> cloud;
  SceneIndex scenes;
  const Rulers<Real>* rulers;
  int axes, bits_per_axis;
  uint64_t* keys;
  uint32_t* indices;

  // From the nearest mark.
  BEVOPS_LANEWISE float distance_along(const Ruler<Real>& ruler, Real coordinate) const {
    int mark = 0;
    BEVOPS_UNROLL
    for (int step = kMarks / 2; step > 0; step /= 2)
      mark += ruler.marks[mark + step] <= coordinate ? step : 0;
    if (mark + 1 < kMarks && ruler.marks[mark + 1] - coordinate < coordinate - ruler.marks[mark])
      ++mark;
    const Real past = (coordinate - ruler.marks[mark]) * rulers->per_reach;
    return ruler.distances[mark] + static_cast<float>(Min<Real>(Max<Real>(past, -1), 1));
  }

  BEVOPS_LANEWISE uint64_t interleaved(int64_t point) const {
    uint64_t key = 0;
    for (int axis = 0; axis < axes; ++axis) {
      const float share =
          distance_along(rulers->along[axis], cloud.at(point, axis)) / rulers->longest;
      const auto cell = static_cast<uint32_t>(share * static_cast<float>((1 << bits_per_axis) - 1));
      for (int bit = 0; bit < bits_per_axis; ++bit)
        key |= uint64_t{(cell >> bit) & 1} << ((bit * axes) + axis);
    }
    return key;
  }

  __device__ void operator()(int64_t block) const {
    const int64_t point = thread_in_grid(block);
    if (point >= cloud.size) return;
    const bool finite = cloud.is_finite(point);
    const uint64_t group = (2 * scenes.rank_of(point)) + (finite ? 0 : 1);
    keys[point] = (group << (axes * bits_per_axis)) | (finite ? interleaved(point) : 0);
    indices[point] = static_cast<uint32_t>(point);
  }
};

int bits_in(int64_t number) { return std::bit_width(static_cast<uint64_t>(number)); }

// Each 8 bits cost the sort a pass. Sweeps lie on surfaces, where n points need the square root of
// n cells along each of three axes, and a few times more where they are dense. Scenes share the
// rulers, and may lie far apart.
int wanted_bits(int64_t points, bool has_scenes) {
  return (3 * bits_in(points) / 2) + (has_scenes ? 20 : 5);
}

}  // namespace

ZOrderPlan::ZOrderPlan(Plan& plan, int64_t size, DType real)
    : sort(plan, size, sizeof(uint64_t)), rulers(reserve_for<Rulers>(plan, real, 1)) {}

template <class Real>
const uint32_t* sort_in_z_order(const ZOrderPlan& plan, const Job& job, const Columns<Real>& cloud,
                                const SceneIndex& scenes, int64_t axes) {
  const int used = static_cast<int>(std::min<int64_t>(axes, kMostAxes));
  const int group_bits = bits_in(scenes.largest_rank()) + 1;
  const int bits = std::min(wanted_bits(cloud.size, group_bits > 1), 64 - group_bits);
  const int bits_per_axis = std::min(bits / std::max(used, 1), kMostBitsPerAxis);
  auto* const rulers = job.at<Rulers<Real>>(plan.rulers);
  if (used > 0)
    launch(job, MakeRulers<Real>{cloud, used, rulers}, 1,
           sizeof(typename MakeRulers<Real>::Shared));
  const SortArrays<uint64_t> arrays = plan.sort.arrays<uint64_t>(job);
  launch(
      job,
      WriteKeys<Real>{cloud, scenes, rulers, used, bits_per_axis, arrays.keys[0], arrays.values[0]},
      blocks_for(cloud.size));
  const int key_bits = group_bits + (used * bits_per_axis);
  return sort_pairs(job, arrays, cloud.size, uint64_t{1} << (key_bits - 1)).values;
}

template const uint32_t* sort_in_z_order(const ZOrderPlan&, const Job&, const Columns<float>&,
                                         const SceneIndex&, int64_t);
template const uint32_t* sort_in_z_order(const ZOrderPlan&, const Job&, const Columns<double>&,
                                         const SceneIndex&, int64_t);

}  // namespace bevops::gpu

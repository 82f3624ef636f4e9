// Points in boxes on the CPU. A tile of points is halved in space, again and again, and each half
// keeps only the boxes that reach it. The few that are left are tested with lanes across points.
#include <algorithm>
#include <cstring>
#include <limits>
#include <span>

#include "core/runtime/interruption.h"
#include "core/runtime/lists.h"
#include "cpu/vector_backend.h"
#include "ops/boxes/points_in_boxes/cpu_plan.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/boxes/points_in_boxes/cpu.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "cpu/compress-inl.h"
#include "ops/boxes/common/columns-inl.h"
#include "ops/boxes/common/containment-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {
namespace {

using namespace containment;

// An array for each field. The last field is the item's index in its tile.
template <class Real, int kFields>
struct FieldList {
  using D = hn::ScalableTag<Real>;

  Real* field(int i) const { return data + (i * pitch); }
  HWY_INLINE hn::Vec<D> load(int i, int64_t first) const {
    return hn::LoadU(D(), field(i) + first);
  }
  // The same room, one depth further down.
  FieldList below() const { return {field(kFields), pitch}; }

  // Spare lanes get NaN for x and y, which fails every test.
  HWY_INLINE void end_at(int64_t size) {
    count = size;
    for (const int i : {0, 1}) hn::StoreU(hn::NaN(D()), D(), field(i) + count);
  }

  // Lists below itself, in order, the items that keeps(first of a vector) marks.
  template <class Keeps>
  HWY_INLINE FieldList select(Keeps keeps) const {
    FieldList chosen = below();
    int64_t size = 0;
    for (int64_t first = 0; first < count; first += kLanes<D>) {
      const Compressor<D> compressor(D(), keeps(first));
      int64_t added = 0;
      BEVOPS_UNROLL
      for (int i = 0; i < kFields; ++i)
        added = compressor.store(load(i, first), chosen.field(i) + size);
      size += added;
    }
    chosen.end_at(size);
    return chosen;
  }

  Real* data = nullptr;
  int64_t pitch = 0;
  int64_t count = 0;
};

template <class Real>
class TileSearch {
  using D = hn::ScalableTag<Real>;
  using V = hn::Vec<D>;
  using Points = FieldList<Real, kPointFields>;
  using Boxes = FieldList<Real, kBoundsFields>;

 public:
  TileSearch(const ContainmentPlan& plan, const Job& job, const ContainmentProblem& problem,
             int64_t worker)
      : problem_(problem),
        job_(job),
        halvings_(plan.halvings),
        prepared_{job.at<std::byte>(plan.prepared, worker), column_pitch(plan.tile_boxes)},
        points_{job.at<Real>(plan.point_lists, worker), column_pitch(plan.tile_points)},
        boxes_{job.at<Real>(plan.box_lists, worker), prepared_.pitch},
        hits_(job.at<Real>(plan.hits, worker)) {}

  // They stay in the worker's memory until it reads others.
  void read_boxes(int64_t scene, Range boxes) {
    prepare_tile(scenes_of(job_.input(kBoxes))[scene].from(boxes.begin), boxes.size(),
                 problem_.reading, prepared_);
    for (int64_t i = 0; i < boxes.size(); i += kLanes<D>) {
      const BoxBounds<V> bounds = bounds_of(BoxLanes{prepared_, i}.box(D()));
      const V fields[] = {bounds.low_x, bounds.low_y, bounds.high_x, bounds.high_y,
                          indices_from(i)};
      for (int field = 0; field < kBoundsFields; ++field)
        hn::StoreU(fields[field], D(), boxes_.field(field) + i);
    }
    boxes_.end_at(boxes.size());
  }

  void search(int64_t scene, Range points, Range boxes) {
    split_columns(scenes_of(job_.input(kPoints))[scene].from(points.begin), {points.size(), 3},
                  points_.data, points_.pitch);
    for (int64_t i = 0; i < points.size(); i += kLanes<D>)
      hn::StoreU(indices_from(i), D(), points_.field(3) + i);
    points_.end_at(points.size());
    boxes_.count = boxes.size();
    first_point_ = (scene * problem_.points) + points.begin;
    first_box_ = boxes.begin;
    descend(points_, boxes_, halvings_);
  }

 private:
  HWY_INLINE static V indices_from(int64_t first) { return hn::Iota(D(), 0) + splat<V>(first); }

  // Of the points that are not NaN, and no wider than the finite numbers.
  HWY_INLINE static BoxBounds<Real> bounds_of_points(const Points points) {
    const V largest = splat<V>(std::numeric_limits<Real>::max());
    V low[2] = {largest, largest};
    V high[2] = {hn::Neg(largest), hn::Neg(largest)};
    for (int64_t i = 0; i < points.count; i += kLanes<D>) {
      for (int axis = 0; axis < 2; ++axis) {
        const V at = points.load(axis, i);
        const auto finite = largest >= hn::Abs(at);
        low[axis] = hn::Min(low[axis], hn::IfThenElse(finite, at, largest));
        high[axis] = hn::Max(high[axis], hn::IfThenElse(finite, at, hn::Neg(largest)));
      }
    }
    return {min_of_lanes(low[0]), min_of_lanes(low[1]), max_of_lanes(high[0]),
            max_of_lanes(high[1])};
  }

  void descend(const Points points, const Boxes candidates, int halvings) {
    if (points.count == 0) return;
    const BoxBounds<Real> region = bounds_of_points(points);
    const BoxBounds<V> reach{splat<V>(region.low_x), splat<V>(region.low_y),
                             splat<V>(region.high_x), splat<V>(region.high_y)};
    const Boxes boxes = candidates.select([&](int64_t i) HWY_ATTR {
      return bounds_meet(reach, {candidates.load(0, i), candidates.load(1, i),
                                 candidates.load(2, i), candidates.load(3, i)});
    });
    if (halvings == 0 || boxes.count <= kFewBoxes || points.count <= kFewPoints)
      return test(points, boxes);

    const int axis = region.high_x - region.low_x >= region.high_y - region.low_y ? 0 : 1;
    const V middle = splat<V>(axis == 0 ? (region.low_x / 2) + (region.high_x / 2)
                                        : (region.low_y / 2) + (region.high_y / 2));
    descend(points.select([&](int64_t i) HWY_ATTR { return middle > points.load(axis, i); }), boxes,
            halvings - 1);
    descend(points.select([&](int64_t i) HWY_ATTR { return points.load(axis, i) >= middle; }),
            boxes, halvings - 1);
  }

  // Boxes come in rising order, so a point that needs only its first is done once it has one.
  HWY_NOINLINE void test(const Points points, const Boxes boxes) {
    int64_t unplaced = points.count;
    for (int64_t entry = 0; entry < boxes.count && unplaced > 0; ++entry) {
      const auto bound = [&](int i) HWY_ATTR { return hn::Set(D(), boxes.field(i)[entry]); };
      const auto box = static_cast<int64_t>(boxes.field(4)[entry]);
      const int64_t found = find_hits(points, {bound(0), bound(1), bound(2), bound(3)}, box);
      if (found == 0) continue;
      record(found, first_box_ + box);
      if (!problem_.all) unplaced -= found;
    }
  }

  HWY_INLINE int64_t find_hits(const Points points, const BoxBounds<V> bounds, int64_t index) {
    const D d;
    int64_t found = 0;
    for_each_vector_near(
        {prepared_, index, true}, bounds, points.data, points.pitch, {0, points.count},
        [&](int64_t i, hn::Mask<D> inside) HWY_ATTR {
          found += Compressor<D>(d, inside).store(points.load(3, i), hits_ + found);
          if (problem_.all) return;
          hn::StoreU(hn::IfThenElse(inside, hn::NaN(d), points.load(0, i)), d, points.field(0) + i);
        });
    return found;
  }

  HWY_INLINE void record(int64_t found, int64_t box) const {
    const std::span hits(hits_, found);
    if (problem_.all) {
      const int64_t pitch = problem_.boxes;
      bool* const column = job_.outputs[0].template as<bool>() + (first_point_ * pitch) + box;
      for (const Real hit : hits) column[static_cast<int64_t>(hit) * pitch] = true;
      return;
    }
    // An earlier tile of boxes may have placed the point. As an unsigned number, -1 is the largest.
    uint64_t* const indices = job_.outputs[0].template as<uint64_t>() + first_point_;
    for (const Real hit : hits) {
      uint64_t& index = indices[static_cast<int64_t>(hit)];
      index = std::min<uint64_t>(index, box);
    }
  }

  const ContainmentProblem& problem_;
  const Job& job_;
  int halvings_;
  BoxTile prepared_;
  Points points_;
  Boxes boxes_;
  Real* hits_;
  int64_t first_point_ = 0;  // over all scenes
  int64_t first_box_ = 0;
};

template <class Real>
void run_tasks(const ContainmentPlan& plan, const Job& job, const ContainmentProblem& problem) {
  const int64_t point_tiles = ceil_div(problem.points, plan.tile_points);
  const int64_t box_tiles = ceil_div(problem.boxes, plan.tile_boxes);
  const int64_t bytes_per_point = problem.all ? problem.boxes : int64_t{sizeof(int64_t)};
  List<int64_t> held_scene(plan.split.workers, -1);
  job.for_each_task(plan.split, [&](int64_t worker, int64_t task) {
    const int64_t scene = task / point_tiles;
    const Range points = piece(task % point_tiles, plan.tile_points, problem.points);
    std::byte* const results = job.outputs[0].as<std::byte>() +
                               (((scene * problem.points) + points.begin) * bytes_per_point);
    for_each_stretch({0, points.size() * bytes_per_point}, [&](Range bytes) {
      std::memset(results + bytes.begin, problem.all ? 0 : 0xFF, bytes.size());
    });
    TileSearch<Real> search(plan, job, problem, worker);
    for (int64_t tile = 0; tile < box_tiles; ++tile) {
      if (tile > 0) checkpoint();
      const Range boxes = piece(tile, plan.tile_boxes, problem.boxes);
      if (box_tiles > 1 || held_scene[worker] != scene) {
        search.read_boxes(scene, boxes);
        held_scene[worker] = scene;
      }
      search.search(scene, points, boxes);
    }
  });
}

void find_points(const ContainmentPlan& plan, const Job& job) {
  const ContainmentProblem problem(job.call);
  with_real_type(problem.real, [&]<class Real>() { run_tasks<Real>(plan, job, problem); });
}

}  // namespace
}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bevops {

BEVOPS_VECTOR_BACKEND(containment::cpu, containment::ContainmentPlan, plan_on_cpu, find_points)

}  // namespace bevops
#endif

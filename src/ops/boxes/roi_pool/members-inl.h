// Finds the points of a box on the CPU, and their cells.
#if defined(BEVOPS_OPS_BOXES_ROI_POOL_MEMBERS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BEVOPS_OPS_BOXES_ROI_POOL_MEMBERS_INL_H
#undef BEVOPS_OPS_BOXES_ROI_POOL_MEMBERS_INL_H
#else
#define BEVOPS_OPS_BOXES_ROI_POOL_MEMBERS_INL_H
#endif

#include <span>

#include "core/runtime/interruption.h"
#include "ops/boxes/common/columns-inl.h"
#include "ops/boxes/common/containment-inl.h"
#include "ops/boxes/roi_pool/cpu_plan.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {

#include "ops/boxes/common/read.inc"
#include "ops/boxes/roi_pool/cell.inc"

// Once for each call, before any BoxMembers.
template <class Real>
void split_points(const roi_pool::PoolPlan& plan, const Job& job) {
  constexpr int64_t kPointsPerTask = 1 << 15;
  const int64_t count = plan.problem.points;
  const int64_t runs = ceil_div(count, kPointsPerTask);
  const ConstImages points = rotated::scenes_of(job.input(roi_pool::form(job.call).points));
  job.for_each_task(split_between(plan.split.workers, plan.distinct_scenes * runs),
                    [&](int64_t /*worker*/, int64_t task) {
                      const Range own = piece(task % runs, kPointsPerTask, count);
                      auto* const columns = job.at<Real>(plan.columns, task / runs);
                      split_columns(points[task / runs].from(own.begin), {own.size(), 3},
                                    columns + own.begin, plan.pitch);
                      if (own.end < count) return;
                      for (const int64_t axis : {0, 1})
                        std::fill_n(columns + (axis * plan.pitch) + count, plan.pitch - count, NAN);
                    });
}

template <class Real>
class BoxMembers {
  using D = hn::ScalableTag<Real>;

 public:
  // Of kMaxLanes boxes at most.
  BoxMembers(const roi_pool::PoolPlan& plan, const Job& job, int64_t worker, int64_t scene,
             Range boxes)
      : problem_(plan.problem),
        points_(job.at<Real>(plan.columns, plan.distinct_scenes > 1 ? scene : 0)),
        pitch_(plan.pitch),
        rows_(rotated::scenes_of(job.input(roi_pool::form(job.call).boxes))[scene]),
        first_(boxes.begin),
        tile_{job.at(plan.prepared, worker), kMaxLanes},
        members_(job.at(plan.members, worker)) {
    prepare_tile(rows_.from(boxes.begin), boxes.size(), problem_.reading, tile_);
  }

  // In index order, up to `most`.
  HWY_NOINLINE HWY_FLATTEN std::span<int64_t> find(int64_t box, int64_t most) const {
    const BoxLanes lanes{tile_, box - first_, true};
    const auto bounds = bounds_of(lanes.box(D()));
    int64_t* const members = members_;
    int64_t found = 0;
    for (int64_t first = 0; first < problem_.points && found < most; first += kPointsPerLook) {
      checkpoint_before(problem_.points - first);
      Candidates near;
      list_candidates(bounds, {first, std::min(first + kPointsPerLook, problem_.points)}, near);
      for_each_vector_near(lanes, bounds, near.columns, kCandidatePitch, {0, near.count},
                           [&](int64_t i, hn::Mask<D> inside) HWY_ATTR {
                             const uint32_t bits = bits_of(D(), inside);
                             for (int64_t lane = 0; lane < kLanes<D>; ++lane) {
                               members[found] = first + near.places[i + lane];
                               found += (bits >> lane) & 1;
                             }
                           });
    }
    return {members, static_cast<size_t>(std::min(found, most))};
  }

  Real coordinate(int64_t point, int64_t axis) const { return points_[(axis * pitch_) + point]; }

  // `cells` has room for a vector more.
  HWY_FLATTEN void find_cells(int64_t box, std::span<const int64_t> members, int32_t* cells) const {
    const hn::ScalableTag<double> d;
    constexpr int64_t kWidth = kLanes<decltype(d)>;
    double angle = 0;
    bevops::copy_matrix(rows_.from(box, rotated::kAngle), matrix_of(&angle, 1), {1, 1});
    const auto facing =
        facing_of(problem_.reading,
                  hn::Set(d, rotated::within_plain_angles(angle, problem_.reading.degrees)));
    const BoxLanes lanes{tile_, box - first_, true};
    for (int64_t first = 0; first < std::ssize(members); first += kWidth) {
      const auto along = [&](int64_t axis) HWY_ATTR {
        double numbers[kWidth];
        for (int64_t i = 0; i < kWidth; ++i)
          numbers[i] = coordinate(members[std::min(first + i, std::ssize(members) - 1)], axis);
        return hn::LoadU(d, numbers);
      };
      const auto cell = cell_in_box(lanes.box(d), lanes.height(d), facing, problem_.shape, along(0),
                                    along(1), along(2));
      const hn::Rebind<int32_t, decltype(d)> di;
      hn::StoreU(hn::DemoteTo(di, cell), di, cells + first);
    }
  }

 private:
  static constexpr int64_t kMarkedTogether = roi_pool::PoolPlan::kMarkedTogether;
  static constexpr int64_t kPointsPerLook = 1024;
  static constexpr int64_t kCandidatePitch = kPointsPerLook + kMaxLanes;

  struct Candidates {
    int64_t count;
    Real columns[3 * kCandidatePitch];
    uint16_t places[kCandidatePitch];
  };

  // Points may come in no order, so a branch on each vector would often be mispredicted. Those
  // within the bounds are marked with none, and then packed.
  HWY_INLINE void list_candidates(const BoxBounds<hn::Vec<D>>& bounds, Range points,
                                  Candidates& near) const {
    const Real* const first = points_ + points.begin;
    const int64_t pitch = pitch_;
    int64_t count = 0;
    for (int64_t word = 0; word < points.size(); word += kMarkedTogether) {
      uint64_t bits = 0;
      BEVOPS_UNROLL
      for (int64_t i = 0; i < kMarkedTogether; i += kLanes<D>) {
        const auto x = hn::LoadU(D(), first + word + i);
        bits |=
            uint64_t{bits_of(D(), is_within(bounds, x, hn::LoadU(D(), first + pitch + word + i)))}
            << i;
      }
      // Most words have two at most, which then need no branch.
      do {
        BEVOPS_UNROLL
        for (int i = 0; i < 2; ++i, bits &= bits - 1) {
          near.places[count] = static_cast<uint16_t>(word + std::countr_zero(bits));
          count += bits != 0 ? 1 : 0;
        }
      } while (bits != 0);
    }
    for (int64_t i = 0; i < count; ++i) {
      for (int64_t axis = 0; axis < 3; ++axis)
        near.columns[(axis * kCandidatePitch) + i] = first[(axis * pitch) + near.places[i]];
    }
    for (int64_t axis = 0; axis < 3; ++axis)
      hn::StoreU(hn::NaN(D()), D(), near.columns + (axis * kCandidatePitch) + count);
    std::fill_n(near.places + count, kLanes<D>, 0);
    near.count = count;
  }

  const roi_pool::PoolProblem& problem_;
  const Real* points_;
  int64_t pitch_;
  ConstMatrix rows_;
  int64_t first_;
  BoxTile tile_;
  int64_t* members_;
};

}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// The gradients of box overlap on the CPU. Each array's gradient is a pass of its own, in which a
// sum has one owner.
#include <algorithm>
#include <array>
#include <numbers>
#include <numeric>

#include "core/runtime/interruption.h"
#include "core/runtime/lists.h"
#include "core/views/dispatch.h"
#include "cpu/double_totals.h"
#include "cpu/matrix.h"
#include "cpu/vector_backend.h"
#include "ops/boxes/overlap/cpu_plan.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/boxes/overlap/backward/cpu.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "ops/boxes/common/columns-inl.h"
#include "ops/boxes/common/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {
namespace {

using box_overlap::GradientPlan;
using box_overlap::GradientSide;
using box_overlap::OverlapProblem;
using rotated::kFields;

#include "ops/boxes/overlap/backward/gradient.inc"

// A run of pairs, each with the box whose gradient is wanted first.
struct GradientRun {
  PairLanes pairs;
  OverlapMode mode;
  bool swapped;
};

using SlopeLanes = float[kFields][kLanes<hn::ScalableTag<float>>];

HWY_NOINLINE HWY_FLATTEN void find_slopes_in_double(const GradientRun& run, int64_t first,
                                                    const float* grad, SlopeLanes& slopes) {
  for_each_half([&](auto d, int64_t lane) HWY_ATTR {
    const auto found = find_slopes(run.pairs.advanced(first + lane).load(d), run.mode, run.swapped,
                                   load_as(d, grad + lane));
    BEVOPS_UNROLL
    for (int field = 0; field < kFields; ++field)
      store_as(found.slopes.at[field], d, slopes[field] + lane);
  });
}

// Adds to the sums of each lane's own box, or to one vector of sums if that box is repeated.
template <class Real>
HWY_NOINLINE HWY_FLATTEN void add_slopes(const GradientRun& run, const Real* grad, int64_t count,
                                         Real* HWY_RESTRICT sums, int64_t pitch) {
  const hn::ScalableTag<Real> d;
  const PairLanes start = run.pairs;
  for (int64_t i = 0; i < count; i += kLanes<decltype(d)>) {
    const PairLanes pairs = start.advanced(i);
    const auto idle = hn::Or(circles_are_apart(pairs.a.box(d), pairs.b.box(d)),
                             hn::LoadU(d, grad + i) == hn::Zero(d));
    if (hn::AllTrue(d, idle)) continue;
    const auto add = [&](int field, auto slope) HWY_ATTR {
      Real* const sum = sums + (field * pitch) + (pairs.a.repeated ? 0 : i);
      hn::StoreU(hn::LoadU(d, sum) + slope, d, sum);
    };
    const auto pair = pairs.load(d);
    const auto found = find_slopes(pair, run.mode, run.swapped, hn::LoadU(d, grad + i));
    auto doubtful = hn::FirstN(d, 0);
    if constexpr (std::is_same_v<Real, float>)
      doubtful = hn::AndNot(idle, needs_double(pair, found.separation));
    BEVOPS_UNROLL
    for (int field = 0; field < kFields; ++field) {
      add(field, hn::IfThenZeroElse(hn::Or(idle, doubtful), found.slopes.at[field]));
    }
    if constexpr (std::is_same_v<Real, float>) {
      if (HWY_LIKELY(hn::AllFalse(d, doubtful))) continue;
      SlopeLanes exact;
      find_slopes_in_double(run, i, grad + i, exact);
      for (int field = 0; field < kFields; ++field)
        add(field, hn::IfThenElseZero(doubtful, hn::LoadU(d, exact[field])));
    }
  }
}

template <class Real>
class GradientWorker {
 public:
  GradientWorker(const GradientPlan& plan, const Job& job, const OverlapProblem& problem,
                 int64_t worker)
      : plan_(plan),
        job_(job),
        problem_(problem),
        tiles_{BoxTile{job.at<std::byte>(plan.boxes_a, worker), plan.pitch},
               BoxTile{job.at<std::byte>(plan.boxes_b, worker), plan.pitch}},
        grad_(job.at<Real>(plan.grad, worker)),
        sums_(job.at<Real>(plan.sums, worker)),
        numbers_(job.at<Real>(plan.numbers, worker)) {}

  void take_aligned(int64_t task) {
    const Range rows = piece(task, plan_.sides[0].own_tile, problem_.counts[0]);
    prepare(0, rows);
    prepare(1, rows);
    load_grad(problem_.grad[0].from(rows.begin).transposed(), {1, rows.size()});
    for (const int own : {0, 1}) {
      if (!problem_.wanted[own]) continue;
      clear_sums(rows.size());
      add_slopes(run_of(own, {tiles_[own]}, {tiles_[1 - own]}), grad_, rows.size(), sums_,
                 plan_.pitch);
      write_gradient(own, rows);
    }
  }

  void take_segment(int own, int64_t task) {
    const GradientSide& side = plan_.sides[own];
    const int64_t segment = task % side.segments;
    const Range rows = piece(task / side.segments, side.own_tile, problem_.counts[own]);
    const Range others = piece(segment, side.segment, problem_.counts[1 - own]);
    prepare(own, rows);
    add_segment(own, rows, others);
    for (int field = 0; field < kFields; ++field) {
      Real* const sums = sums_ + (field * plan_.pitch);
      for (int64_t i = 0; i < rows.size() && !side.lanes_across_own; ++i) {
        sums[i] = std::accumulate(sums + (i * kMaxLanes), sums + ((i + 1) * kMaxLanes), Real{0});
      }
      if (side.segments > 1)
        std::copy_n(sums, rows.size(), partial_sums(own, segment, field) + rows.begin);
    }
    if (side.segments == 1) write_gradient(own, rows);
  }

  void join_segments(int own) {
    const GradientSide& side = plan_.sides[own];
    const hn::ScalableTag<Real> d;
    for (int64_t tile = 0; tile < ceil_div(problem_.counts[own], side.own_tile); ++tile) {
      const Range rows = piece(tile, side.own_tile, problem_.counts[own]);
      for (int field = 0; field < kFields; ++field) {
        for (int64_t i = 0; i < rows.size(); i += kLanes<decltype(d)>) {
          auto sum = hn::Zero(d);
          for (int64_t segment = 0; segment < side.segments; ++segment) {
            sum = sum + hn::LoadU(d, partial_sums(own, segment, field) + rows.begin + i);
          }
          hn::StoreU(sum, d, sums_ + (field * plan_.pitch) + i);
        }
      }
      write_gradient(own, rows);
    }
  }

 private:
  void prepare(int side, Range rows) {
    prepare_tile(problem_.boxes[side].from(rows.begin), rows.size(), problem_.reading,
                 tiles_[side]);
  }

  // Returns the rows' pitch. Spare lanes are 0, and so add nothing.
  int64_t load_grad(ConstMatrix grad, Extent extent) {
    const int64_t pitch = round_up(extent.columns, kMaxLanes);
    bevops::load_rows(grad, matrix_of(grad_, pitch), extent);
    return pitch;
  }

  void clear_sums(int64_t count) {
    bevops::clear_matrix(matrix_of(sums_, plan_.pitch), {kFields, round_up(count, kMaxLanes)});
  }

  GradientRun run_of(int own, const BoxLanes& owned, const BoxLanes& others) const {
    return {{owned, others, problem_.reading.solid}, problem_.mode, own == 1};
  }

  void add_segment(int own, Range rows, Range others) {
    constexpr int64_t kLongestPartialSum = 1024;
    const GradientSide& side = plan_.sides[own];
    const int64_t sums_per_box = side.lanes_across_own ? 1 : kMaxLanes;
    const int64_t stretch = kLongestPartialSum * sums_per_box;
    const int64_t sums = rows.size() * sums_per_box;
    clear_sums(sums);
    List<DoubleTotals> totals;
    for (int64_t start = others.begin; start < others.end; start += stretch) {
      if (start > others.begin) {
        checkpoint();
        if (totals.empty()) totals.assign(kFields, DoubleTotals(sums));
        for (int field = 0; field < kFields; ++field)
          totals[field].carry(sums_ + (field * plan_.pitch));
      }
      const int64_t end = std::min(others.end, start + stretch);
      for (int64_t first = start; first < end; first += side.other_tile)
        add_tile(own, rows, {first, std::min(end, first + side.other_tile)});
    }
    for (int64_t field = 0; field < std::ssize(totals); ++field)
      totals[field].finish(sums_ + (field * plan_.pitch));
  }

  void add_tile(int own, Range rows, Range others) {
    prepare(1 - own, others);
    const ConstMatrix grad = problem_.grad[own].from(rows.begin, others.begin);
    if (plan_.sides[own].lanes_across_own) {
      const int64_t pitch = load_grad(grad.transposed(), {others.size(), rows.size()});
      for (int64_t j = 0; j < others.size(); ++j) {
        add_slopes(run_of(own, {tiles_[own]}, {tiles_[1 - own], j, true}), grad_ + (j * pitch),
                   rows.size(), sums_, plan_.pitch);
      }
      return;
    }
    const int64_t pitch = load_grad(grad, {rows.size(), others.size()});
    for (int64_t i = 0; i < rows.size(); ++i) {
      add_slopes(run_of(own, {tiles_[own], i, true}, {tiles_[1 - own]}), grad_ + (i * pitch),
                 others.size(), sums_ + (i * kMaxLanes), plan_.pitch);
    }
  }

  Real* partial_sums(int own, int64_t segment, int field) const {
    return job_.at<Real>(plan_.sides[own].partial_sums, segment) +
           (field * column_pitch(problem_.counts[own]));
  }

  HWY_NOINLINE void write_gradient(int own, Range rows) {
    const hn::ScalableTag<Real> d;
    const BoxReading reading = problem_.reading;
    const Extent extent{rows.size(), reading.columns};
    const int64_t pitch = plan_.pitch;
    split_columns(problem_.boxes[own].from(rows.begin), extent, numbers_, pitch);
    for (int64_t i = 0; i < rows.size(); i += kLanes<decltype(d)>) {
      BoxRow<hn::Vec<decltype(d)>> slopes;
      BEVOPS_UNROLL
      for (int field = 0; field < kFields; ++field)
        slopes.at[field] = hn::LoadU(d, sums_ + (field * pitch) + i);
      const auto gradient =
          gradient_of_row(reading, load_box_rows(d, reading, numbers_ + i, pitch), slopes);
      BEVOPS_UNROLL
      for (int field = 0; field < kFields; ++field) {
        if (!reading.holds(field)) continue;
        hn::StoreU(gradient.at[field], d, numbers_ + (reading.column_of(field) * pitch) + i);
      }
    }
    join_columns(numbers_, pitch, matrix_of(job_.outputs[own], reading.columns, 1).from(rows.begin),
                 extent);
  }

  const GradientPlan& plan_;
  const Job& job_;
  const OverlapProblem& problem_;
  std::array<BoxTile, 2> tiles_;
  Real* grad_;
  Real* sums_;
  Real* numbers_;
};

template <class Real>
void run_tasks(const GradientPlan& plan, const Job& job, const OverlapProblem& problem) {
  job.for_each_task(plan.split, [&](int64_t worker, int64_t task) {
    GradientWorker<Real> work(plan, job, problem, worker);
    if (problem.aligned) return work.take_aligned(task);
    const int own = task < plan.sides[0].tasks ? 0 : 1;
    work.take_segment(own, task - (own * plan.sides[0].tasks));
  });
  for (const int own : {0, 1}) {
    if (plan.sides[own].segments > 1)
      GradientWorker<Real>(plan, job, problem, 0).join_segments(own);
  }
}

void run_backward(const GradientPlan& plan, const Job& job) {
  const OverlapProblem problem(job.call);
  with_real_type(problem.real, [&]<class Real>() { run_tasks<Real>(plan, job, problem); });
}

}  // namespace
}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bevops {

BEVOPS_VECTOR_BACKEND(box_overlap::cpu_backward, box_overlap::GradientPlan, plan_backward_on_cpu,
                      run_backward)

}  // namespace bevops
#endif

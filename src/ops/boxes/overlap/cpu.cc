// Box overlap on the CPU: one pair in each lane. A task prepares a tile of each array's boxes
// and measures every pair of them.
#include <utility>

#include "core/runtime/lists.h"
#include "core/views/dispatch.h"
#include "cpu/matrix.h"
#include "cpu/vector_backend.h"
#include "ops/boxes/overlap/cpu_plan.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/boxes/overlap/cpu.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "ops/boxes/common/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {
namespace {

using box_overlap::OverlapPlan;
using box_overlap::Pairing;

HWY_NOINLINE HWY_FLATTEN void measure_in_double(const PairLanes& pairs, OverlapMode mode,
                                                float* values) {
  for_each_half([&](auto d, int64_t lane) HWY_ATTR {
    store_as(find_overlap(pairs.advanced(lane).load(d), mode).value, d, values + lane);
  });
}

template <class D>
HWY_INLINE hn::Vec<D> measure(D d, const PairLanes& pairs, OverlapMode mode) {
  const auto apart = circles_are_apart(pairs.a.box(d), pairs.b.box(d));
  if (hn::AllTrue(d, apart)) return hn::Zero(d);
  const auto pair = pairs.load(d);
  const auto overlap = find_overlap(pair, mode);
  auto value = overlap.value;
  if constexpr (std::is_same_v<hn::TFromD<D>, float>) {
    const auto doubtful = hn::AndNot(apart, needs_double(pair, overlap.separation));
    if (HWY_UNLIKELY(!hn::AllFalse(d, doubtful))) {
      float exact[kLanes<D>];
      measure_in_double(PairLanes(pairs), mode, exact);
      value = hn::IfThenElse(doubtful, hn::LoadU(d, exact), value);
    }
  }
  return hn::IfThenZeroElse(apart, value);
}

struct TilePair {
  BoxTile a;
  BoxTile b;
  OverlapMode mode;
  bool solid;
};

// One side may stay on box `fixed` while the other moves.
template <Pairing kPairing, class Real>
HWY_NOINLINE HWY_FLATTEN void measure_run(const TilePair& given, int64_t fixed, int64_t count,
                                          Real* HWY_RESTRICT to) {
  constexpr bool kFixedA = kPairing == Pairing::kLanesAcrossB;
  constexpr bool kFixedB = kPairing == Pairing::kLanesAcrossA;
  const hn::ScalableTag<Real> d;
  const TilePair tiles = given;
  for (int64_t i = 0; i < count; i += kLanes<decltype(d)>) {
    const PairLanes pairs{{tiles.a, kFixedA ? fixed : i, kFixedA},
                          {tiles.b, kFixedB ? fixed : i, kFixedB},
                          tiles.solid};
    store_first(measure(d, pairs, tiles.mode), count - i, to + i);
  }
}

template <class Real>
void run_tasks(const OverlapPlan& plan, const Job& job) {
  const box_overlap::OverlapProblem problem(job.call);
  const int64_t width = problem.counts[1];
  const int64_t tiles_of_a = ceil_div(problem.counts[0], plan.tile_a);
  List<int64_t> prepared_b(plan.split.workers, -1);

  job.for_each_task(plan.split, [&](int64_t worker, int64_t task) {
    const TilePair tiles{{job.at<std::byte>(plan.boxes_a, worker), column_pitch(plan.tile_a)},
                         {job.at<std::byte>(plan.boxes_b, worker), column_pitch(plan.tile_b)},
                         problem.mode,
                         problem.reading.solid};
    const Range rows = piece(task % tiles_of_a, plan.tile_a, problem.counts[0]);
    const Range columns = problem.aligned ? rows : piece(task / tiles_of_a, plan.tile_b, width);
    prepare_tile(problem.boxes[0].from(rows.begin), rows.size(), problem.reading, tiles.a);
    if (problem.aligned || std::exchange(prepared_b[worker], columns.begin) != columns.begin) {
      prepare_tile(problem.boxes[1].from(columns.begin), columns.size(), problem.reading, tiles.b);
    }

    Real* const output = job.outputs[0].as<Real>();
    if (plan.pairing == Pairing::kAligned) {
      return measure_run<Pairing::kAligned>(tiles, 0, rows.size(), output + rows.begin);
    }
    Real* const corner = output + (rows.begin * width) + columns.begin;
    if (plan.pairing == Pairing::kLanesAcrossB) {
      for (int64_t i = 0; i < rows.size(); ++i) {
        measure_run<Pairing::kLanesAcrossB>(tiles, i, columns.size(), corner + (i * width));
      }
      return;
    }
    Real* const column = job.at<Real>(plan.column, worker);
    for (int64_t j = 0; j < columns.size(); ++j) {
      measure_run<Pairing::kLanesAcrossA>(tiles, j, rows.size(), column);
      bevops::copy_matrix(matrix_of(column, 1), matrix_of(corner + j, width), {rows.size(), 1});
    }
  });
}

void run(const OverlapPlan& plan, const Job& job) {
  with_real_type(job.outputs[0].spec.dtype, [&]<class Real>() { run_tasks<Real>(plan, job); });
}

}  // namespace
}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bevops {

BEVOPS_VECTOR_BACKEND(box_overlap::cpu, box_overlap::OverlapPlan, plan_on_cpu, run)

}  // namespace bevops
#endif

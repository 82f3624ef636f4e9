// boxes_overlap_bev on the CPU: one pair in each lane. A task prepares a tile of each array's boxes
// and measures every pair of them.
#include <algorithm>
#include <vector>

#include "core/dispatch.h"
#include "cpu/lanes.h"
#include "cpu/matrix.h"
#include "ops/boxes_overlap_bev/cpu_plan.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/boxes_overlap_bev/cpu.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {
namespace {

using box_overlap::BoxReading;
using box_overlap::OverlapPlan;
using box_overlap::Pairing;

#include "ops/boxes_overlap_bev/box.inc"
#include "ops/boxes_overlap_bev/geometry.inc"

// Boxes as one array for each field of Box.
template <class Real>
struct BoxColumns {
  Real* data = nullptr;
  int64_t pitch = 0;

  Real* column(int field) const { return data + (field * pitch); }

  // The boxes from `index` on, or that one box in every lane.
  template <bool kRepeat, class D>
  HWY_INLINE Box<hn::Vec<D>> load(D d, int64_t index) const {
    const auto field = [&](int i) HWY_ATTR {
      return kRepeat ? hn::Set(d, column(i)[index]) : hn::LoadU(d, column(i) + index);
    };
    if constexpr (sizeof(Real) == 8) {
      return {field(0), field(1), field(2),    field(3),   field(4),
              field(5), field(6), hn::Zero(d), hn::Zero(d)};
    } else {
      return {field(0), field(1), field(2), field(3), field(4),
              field(5), field(6), field(7), field(8)};
    }
  }

  template <class D>
  HWY_INLINE void store(const Box<hn::Vec<D>>& box, D d, int64_t index) const {
    const hn::Vec<D> fields[] = {box.x,   box.y,   box.radius, box.half_width, box.half_height,
                                 box.cos, box.sin, box.x_rest, box.y_rest};
    constexpr int kFields =
        sizeof(Real) == 8 ? box_overlap::kDoubleFields : box_overlap::kFloatFields;
    for (int i = 0; i < kFields; ++i) hn::StoreU(fields[i], d, column(i) + index);
  }
};

struct BoxTile {
  BoxTile(std::byte* memory, int64_t boxes)
      : doubles{reinterpret_cast<double*>(memory), column_pitch(boxes)},
        floats{reinterpret_cast<float*>(doubles.column(box_overlap::kDoubleFields)),
               doubles.pitch} {}

  template <class Real>
  const BoxColumns<Real>& columns() const {
    if constexpr (sizeof(Real) == 8) {
      return doubles;
    } else {
      return floats;
    }
  }

  BoxColumns<double> doubles;
  BoxColumns<float> floats;
};

HWY_FLATTEN void prepare(const ArrayView& boxes, Range range, BoxReading reading, BoxTile tile) {
  const BoxColumns<double> columns = tile.doubles;
  const ConstMatrix given = matrix_of(boxes, boxes.strides[0], boxes.strides[1]).from(range.begin);
  const Matrix numbers = matrix_of(columns.data, 1, columns.pitch);
  const int64_t count = range.size();
  const int64_t padded = round_up(count, kMaxLanes);
  bevops::copy_matrix(given, numbers, {count, 2});
  bevops::copy_matrix(given.from(0, reading.extent_column), numbers.from(0, 2), {count, 2});
  bevops::copy_matrix(given.from(0, reading.angle_column), numbers.from(0, 4), {count, 1});
  // Spare lanes repeat the last box, so that they ask for no work that it does not.
  for (int i = 0; i < 5; ++i) {
    std::fill(columns.column(i) + count, columns.column(i) + padded, columns.column(i)[count - 1]);
  }

  const hn::ScalableTag<double> d;
  const hn::Rebind<float, decltype(d)> narrow;
  for (int64_t i = 0; i < padded; i += kLanes<decltype(d)>) {
    const auto number = [&](int column)
                            HWY_ATTR { return hn::LoadU(d, columns.column(column) + i); };
    if (!hn::AllFalse(d, hn::Abs(number(4)) > hn::Set(d, box_overlap::kLargestPlainAngle))) {
      for (double& angle : std::span(columns.column(4) + i, hn::Lanes(d))) {
        angle = box_overlap::within_plain_angles(angle, reading.degrees);
      }
    }
    const auto box = read_box(reading, number(0), number(1), number(2), number(3), number(4));
    columns.store(box, d, i);
    tile.floats.store(to_float_box(
                          box, [&](auto v) HWY_ATTR { return hn::DemoteTo(narrow, v); },
                          [&](auto v) HWY_ATTR { return hn::PromoteTo(d, v); }),
                      narrow, i);
  }
}

// A run of pairs. One side may stay on box `fixed` while the other moves.
template <Pairing kPairing>
struct PairRun {
  static constexpr bool kFixedA = kPairing == Pairing::kLanesAcrossB;
  static constexpr bool kFixedB = kPairing == Pairing::kLanesAcrossA;

  template <class D>
  HWY_INLINE auto load_a(D d, int64_t i) const {
    return a.columns<hn::TFromD<D>>().template load<kFixedA>(d, kFixedA ? fixed : i);
  }
  template <class D>
  HWY_INLINE auto load_b(D d, int64_t i) const {
    return b.columns<hn::TFromD<D>>().template load<kFixedB>(d, kFixedB ? fixed : i);
  }

  BoxTile a;
  BoxTile b;
  int64_t fixed;
  OverlapMode mode;
};

template <class Run>
HWY_NOINLINE HWY_FLATTEN void measure_in_double(const Run& run, int64_t first, float* values) {
  const hn::ScalableTag<double> d;
  const hn::Rebind<float, decltype(d)> narrow;
  for (int64_t i = 0; i < 2 * kLanes<decltype(d)>; i += kLanes<decltype(d)>) {
    const auto overlap = find_overlap(run.load_a(d, first + i), run.load_b(d, first + i), run.mode);
    hn::StoreU(hn::DemoteTo(narrow, overlap.value), narrow, values + i);
  }
}

template <class D, class Run>
HWY_INLINE hn::Vec<D> measure(D d, const Run& run, int64_t i) {
  const auto apart = circles_are_apart(run.load_a(d, i), run.load_b(d, i));
  if (hn::AllTrue(d, apart)) return hn::Zero(d);
  const auto a = run.load_a(d, i);
  const auto b = run.load_b(d, i);
  const auto overlap = find_overlap(a, b, run.mode);
  auto value = overlap.value;
  if constexpr (std::is_same_v<hn::TFromD<D>, float>) {
    const auto doubtful = hn::AndNot(apart, needs_double(a, b, overlap));
    if (HWY_UNLIKELY(!hn::AllFalse(d, doubtful))) {
      float exact[kLanes<D>];
      measure_in_double(Run(run), i, exact);
      value = hn::IfThenElse(doubtful, hn::LoadU(d, exact), value);
    }
  }
  return hn::IfThenZeroElse(apart, value);
}

template <class Real, class Run>
HWY_NOINLINE HWY_FLATTEN void measure_run(const Run run, int64_t count, Real* HWY_RESTRICT to) {
  const hn::ScalableTag<Real> d;
  for (int64_t i = 0; i < count; i += kLanes<decltype(d)>) {
    store_first(measure(d, run, i), count - i, to + i);
  }
}

template <class Real>
void run_tasks(const OverlapPlan& plan, const Job& job) {
  const auto& options = job.call.options<BoxOverlapOptions>();
  const BoxReading reading(options);
  const ArrayView& boxes_a = job.input(0);
  const ArrayView& boxes_b = job.input(1);
  const int64_t width = boxes_b.shape[0];
  const int64_t tiles_of_a = ceil_div(boxes_a.shape[0], plan.tile_a);
  std::vector<int64_t> prepared_b(plan.split.workers, -1);

  job.for_each_task(plan.split, [&](int64_t worker, int64_t task) {
    const BoxTile a(job.at<std::byte>(plan.boxes_a, worker), plan.tile_a);
    const BoxTile b(job.at<std::byte>(plan.boxes_b, worker), plan.tile_b);
    const Range rows = piece(task % tiles_of_a, plan.tile_a, boxes_a.shape[0]);
    const Range columns = options.aligned ? rows : piece(task / tiles_of_a, plan.tile_b, width);
    prepare(boxes_a, rows, reading, a);
    if (std::exchange(prepared_b[worker], columns.begin) != columns.begin) {
      prepare(boxes_b, columns, reading, b);
    }

    Real* const output = job.outputs[0].as<Real>();
    if (plan.pairing == Pairing::kAligned) {
      measure_run(PairRun<Pairing::kAligned>{a, b, 0, options.mode}, rows.size(),
                  output + rows.begin);
      return;
    }
    Real* const corner = output + (rows.begin * width) + columns.begin;
    if (plan.pairing == Pairing::kLanesAcrossB) {
      for (int64_t i = 0; i < rows.size(); ++i) {
        measure_run(PairRun<Pairing::kLanesAcrossB>{a, b, i, options.mode}, columns.size(),
                    corner + (i * width));
      }
      return;
    }
    Real* const column = job.at<Real>(plan.column, worker);
    for (int64_t j = 0; j < columns.size(); ++j) {
      measure_run(PairRun<Pairing::kLanesAcrossA>{a, b, j, options.mode}, rows.size(), column);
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
namespace {

HWY_EXPORT(run);

void dispatch(const box_overlap::OverlapPlan& plan, Job& job) {
  HWY_DYNAMIC_DISPATCH(run)(plan, job);
}

}  // namespace

Backend box_overlap::cpu() { return make_backend<OverlapPlan, plan_on_cpu, dispatch>(); }

}  // namespace bevops
#endif

// The RoI pools on the CPU.
#include <cstring>

#include "cpu/sort.h"
#include "cpu/vector_backend.h"
#include "ops/boxes/roi_pool/cpu_plan.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/boxes/roi_pool/cpu.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "ops/boxes/roi_pool/members-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {
namespace {

using namespace roi_pool;

ConstMatrix features_of(const Job& job, int64_t scene) {
  return rotated::scenes_of(job.input(form(job.call).features))[scene];
}

// Calls visit(worker, members, scene, box) for every box.
template <class Real, class Visit>
void for_each_box(const PoolPlan& plan, const Job& job, Visit visit) {
  split_points<Real>(plan, job);
  const int64_t tasks = ceil_div(plan.problem.boxes, PoolPlan::kBoxesPerTask);
  job.for_each_task(plan.split, [&](int64_t worker, int64_t task) {
    const Range boxes = piece(task % tasks, PoolPlan::kBoxesPerTask, plan.problem.boxes);
    const BoxMembers<Real> members(plan, job, worker, task / tasks, boxes);
    for (int64_t box = boxes.begin; box < boxes.end; ++box)
      visit(worker, members, task / tasks, box);
  });
}

// Repeats the first `given` numbers, of which there are some, until there are `count`.
template <class T>
void repeat_first(T* numbers, int64_t given, int64_t count) {
  // A short stretch stays in the first cache while it is copied.
  constexpr int64_t kLongestStretch = 1 << 12;
  for (int64_t done = given; done < count;) {
    checkpoint_before(count - done);
    const int64_t length = std::min(given, count - done);
    std::copy_n(numbers, length, numbers + done);
    done += length;
    if (given < kLongestStretch) given = done;
  }
}

template <class Real>
void gather_points(const PoolPlan& plan, const Job& job) {
  const PoolProblem& problem = plan.problem;
  const int64_t count = problem.most_points;
  const int64_t width = problem.channels + 3;
  for_each_box<Real>(
      plan, job, [&](int64_t worker, const auto& members, int64_t scene, int64_t box) {
        const int64_t first = ((scene * problem.boxes) + box) * count;
        Real* const pooled = job.outputs[0].as<Real>() + (first * width);
        int64_t* const indices = job.outputs[1].as<int64_t>() + first;
        const std::span<int64_t> found = members.find(box, count);
        const int64_t size = std::ssize(found);
        if (size == 0) {
          std::fill_n(pooled, count * width, Real{0});
          std::fill_n(indices, count, -1);
          return;
        }
        for (int64_t i = 0; i < size; ++i) {
          indices[i] = found[i];
          for (const int64_t axis : {0, 1, 2})
            pooled[(i * width) + axis] = members.coordinate(found[i], axis);
        }
        const Matrix rows = matrix_of(job.at<Real>(plan.rows, worker), problem.channels);
        for (int64_t i = 0; i < size && problem.channels > 0; i += PoolPlan::kRowsPerCopy) {
          const Extent some{std::min(PoolPlan::kRowsPerCopy, size - i), problem.channels};
          bevops::load_picked_rows(features_of(job, scene), indices + i, rows, some);
          bevops::copy_matrix(rows, matrix_of(pooled, width).from(i, 3), some);
        }
        repeat_first(pooled, size * width, count * width);
        repeat_first(indices, size, count);
      });
}

// The points that each occupied cell of a box keeps. plan.occupied lists those cells, in order.
template <class Real>
Segments points_by_cell(const PoolPlan& plan, const Job& job, int64_t worker,
                        const BoxMembers<Real>& members, int64_t box) {
  constexpr int kCellShift = 32;
  const PoolProblem& problem = plan.problem;
  const std::span<int64_t> found = members.find(box, problem.most_points > 0 ? problem.points : 0);
  int32_t* const cells = job.at(plan.cells, worker);
  members.find_cells(box, found, cells);
  const std::span entries(job.at(plan.entries, 2 * worker), found.size());
  for (size_t i = 0; i < found.size(); ++i)
    entries[i] = (static_cast<uint64_t>(cells[i]) << kCellShift) | found[i];
  const int bits = std::bit_width(static_cast<uint64_t>(problem.cells - 1));
  const uint64_t* const sorted =
      radix_sort(entries, job.at(plan.entries, (2 * worker) + 1), {kCellShift, kCellShift + bits});

  int64_t* const starts = job.at(plan.starts, worker);
  int64_t* const occupied = job.at(plan.occupied, worker);
  int64_t count = 0;
  int64_t kept = 0;
  for (const uint64_t entry : std::span(sorted, found.size())) {
    const auto cell = static_cast<int64_t>(entry >> kCellShift);
    if (count == 0 || occupied[count - 1] != cell) {
      occupied[count] = cell;
      starts[count++] = kept;
    }
    if (kept - starts[count - 1] < problem.most_points)
      found[kept++] = static_cast<uint32_t>(entry);
  }
  starts[count] = kept;
  return {count, starts, found.data()};
}

// Moves the first `count` rows to their `places`, which rise, and clears all the others.
void spread_rows(std::byte* rows, int64_t row_bytes, int64_t all, const int64_t* places,
                 int64_t count) {
  std::memset(rows + (count * row_bytes), 0, (all - count) * row_bytes);
  for (int64_t i = count - 1; i >= 0 && places[i] > i; --i) {
    std::memcpy(rows + (places[i] * row_bytes), rows + (i * row_bytes), row_bytes);
    std::memset(rows + (i * row_bytes), 0, row_bytes);
  }
}

template <class Real>
void pool_cells(const PoolPlan& plan, const Job& job) {
  const PoolProblem& problem = plan.problem;
  for_each_box<Real>(
      plan, job, [&](int64_t worker, const auto& members, int64_t scene, int64_t box) {
        const Matrix pooled = matrix_of(job.outputs[0], problem.channels, 1)
                                  .from(((scene * problem.boxes) + box) * problem.cells);
        const Segments cells = points_by_cell(plan, job, worker, members, box);
        reduce_segments_in(worker, plan.segments, job, cells, problem.reduce,
                           features_of(job, scene), {pooled});
        spread_rows(pooled.data, problem.channels * size_of(pooled.dtype), problem.cells,
                    job.at(plan.occupied, worker), cells.count);
      });
}

void add_cell_grads(const PoolPlan& plan, const Job& job, int64_t worker, const Segments& cells,
                    ConstMatrix features, ConstMatrix grad) {
  const PoolProblem& problem = plan.problem;
  const int64_t width = problem.channels;
  const int64_t* const occupied = job.at(plan.occupied, worker);
  double* const grads = job.at(plan.grads, worker);
  double* const sums = job.at(plan.sums, worker);
  int32_t* const winners = job.at(plan.winners, worker);
  bevops::load_picked_rows(grad, occupied, matrix_of(grads, width), {cells.count, width});
  if (is_extreme(problem.reduce)) {
    reduce_segments_in(worker, plan.segments, job, cells, problem.reduce, features,
                       {.winners = matrix_of(winners, width)});
    for (int64_t first = 0; first < cells.count * width; first += width) {
      for (int64_t c = 0; c < width; ++c)
        sums[(winners[first + c] * width) + c] += grads[first + c];
    }
    return;
  }
  for (int64_t cell = 0; cell < cells.count; ++cell) {
    const double share = problem.reduce == Reduction::kMean ? mean_of(1.0, cells.size(cell)) : 1;
    for (int64_t place = cells.starts[cell]; place < cells.starts[cell + 1]; ++place) {
      double* const sum = sums + (cells.rows[place] * width);
      for (int64_t c = 0; c < width; ++c) sum[c] += grads[(cell * width) + c] * share;
    }
  }
}

template <class Real>
void spread_cells(const PoolPlan& plan, const Job& job) {
  const PoolProblem& problem = plan.problem;
  split_points<Real>(plan, job);
  job.for_each_task(plan.split, [&](int64_t worker, int64_t scene) {
    const Matrix sums = matrix_of(job.at(plan.sums, worker), problem.channels);
    const Extent all{problem.points, problem.channels};
    clear_matrix(sums, all);
    for (int64_t tile = 0; tile * kMaxLanes < problem.boxes; ++tile) {
      checkpoint();
      const Range boxes = piece(tile, kMaxLanes, problem.boxes);
      const BoxMembers<Real> members(plan, job, worker, scene, boxes);
      for (int64_t box = boxes.begin; box < boxes.end; ++box) {
        add_cell_grads(plan, job, worker, points_by_cell(plan, job, worker, members, box),
                       features_of(job, scene),
                       cell_grads(problem, job)[(scene * problem.boxes) + box]);
      }
    }
    bevops::copy_matrix(sums, matrix_of(job.outputs[0], all.columns, 1).from(scene * all.rows),
                        all);
  });
}

void points(const PoolPlan& plan, const Job& job) {
  with_real_type(plan.problem.real, [&]<class Real>() { gather_points<Real>(plan, job); });
}

void cells(const PoolPlan& plan, const Job& job) {
  with_real_type(plan.problem.real, [&]<class Real>() {
    if (form(job.call).grad >= 0) return spread_cells<Real>(plan, job);
    pool_cells<Real>(plan, job);
  });
}

}  // namespace
}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bevops {

BEVOPS_VECTOR_BACKEND(roi_pool::cpu_points, roi_pool::PoolPlan, roi_pool::plan_on_cpu, points)
BEVOPS_VECTOR_BACKEND(roi_pool::cpu_cells, roi_pool::PoolPlan, roi_pool::plan_on_cpu, cells)

}  // namespace bevops
#endif

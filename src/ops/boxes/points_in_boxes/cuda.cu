// Points in boxes on CUDA: a point in each thread. A warp tests 32 boxes at once against the bounds
// of its points, and then takes its points through the boxes that reach them.
#include "cuda/launch.cuh"
#include "ops/boxes/common/containment.cuh"
#include "ops/boxes/points_in_boxes/problem.h"

namespace bevops::gpu {
namespace {

using containment::ContainmentProblem;

template <class Real>
struct FindBoxes {
  ContainmentProblem problem;
  ConstImages points;
  const PreparedBox* prepared;
  int64_t blocks_per_scene;
  void* output;

  // Min and Max pass over NaN.
  BEVOPS_LANEWISE static BoxBounds<Real> bounds_of_warp(Real x, Real y) {
    BoxBounds<Real> bounds{x, y, x, y};
    BEVOPS_UNROLL
    for (int step = kWarpSize / 2; step > 0; step /= 2) {
      const auto across = [step](Real value) {
        return __shfl_xor_sync(kWholeWarp, value, step, kWarpSize);
      };
      bounds = {Min(bounds.low_x, across(bounds.low_x)), Min(bounds.low_y, across(bounds.low_y)),
                Max(bounds.high_x, across(bounds.high_x)),
                Max(bounds.high_y, across(bounds.high_y))};
    }
    return bounds;
  }

  __device__ void operator()(int64_t block) const {
    const int64_t scene = block / blocks_per_scene;
    const int64_t point = thread_in_grid(block % blocks_per_scene);
    const int lane = thread_in_block() % kWarpSize;
    if (point - lane >= problem.points) return;
    // Spare threads stay, to test boxes for their warp.
    const ConstMatrix row = points[scene].from(std::min(point, problem.points - 1));
    const auto [x, y] = load_pair<Real>(row, 0, 0);
    const auto z = load<Real>(row, 0, 2);
    const BoxBounds<Real> reach = bounds_of_warp(x, y);
    const PreparedBox* const boxes = prepared + (scene * problem.boxes);
    const int64_t place = (scene * problem.points) + point;

    int64_t lowest = -1;
    bool searching = point < problem.points;
    for (int64_t first = 0; first < problem.boxes; first += kWarpSize) {
      const bool reaches =
          first + lane < problem.boxes &&
          bounds_meet(reach, bounds_of(boxes[first + lane].template in<Real>().box));
      for (unsigned near = __ballot_sync(kWholeWarp, reaches); near != 0 && searching;
           near &= near - 1) {
        const int64_t box = first + lowest_bit(near);
        if (!holds(boxes[box], x, y, z)) continue;
        if (problem.all) static_cast<bool*>(output)[(place * problem.boxes) + box] = true;
        lowest = box;
        searching = problem.all;
      }
    }
    if (!problem.all && point < problem.points) static_cast<int64_t*>(output)[place] = lowest;
  }
};

struct ContainmentPlan : Plan {
  ConstMatrix boxes;  // the strides of all scenes' boxes as one list
  Region<PreparedBox> prepared;
};

void plan(ContainmentPlan& plan, const Call& call, const Platform& platform) {
  const ContainmentProblem problem(call);
  const int rows = containment::row_axis(call.input(containment::kBoxes));
  const ArraySpec boxes = with_merged_axes(plan, call, containment::kBoxes, 0, rows);
  plan.boxes = {nullptr, boxes.dtype, merged_stride(boxes, 0, rows), boxes.strides[rows + 1]};
  plan.variant = "point_per_thread";
  plan.tile = {{"points", kWarpSize}, {"boxes", kWarpSize}};
  plan.split = split_blocks(checked_product(problem.scenes, blocks_for(problem.points)), platform);
  plan.prepared = reserve<PreparedBox>(plan, checked_product(problem.scenes, problem.boxes));
}

void run(const ContainmentPlan& plan, Job& job) {
  const ContainmentProblem problem(job.call);
  const Array& output = job.outputs[0];
  auto* const prepared = job.at<PreparedBox>(plan.prepared);
  prepare_boxes(
      job, problem.reading, prepared,
      {matrix_of(job.input(containment::kBoxes), plan.boxes.row_stride, plan.boxes.column_stride),
       problem.scenes * problem.boxes});
  if (problem.all) clear(job, output.data, output.spec.bytes());
  with_real_type(problem.real, [&]<class Real>() {
    launch(job,
           FindBoxes<Real>{problem, containment::scenes_of(job.input(containment::kPoints)),
                           prepared, blocks_for(problem.points), output.data},
           plan.split.tasks);
  });
}

}  // namespace
}  // namespace bevops::gpu

bevops::Backend bevops::containment::cuda() {
  return make_backend<gpu::ContainmentPlan, gpu::plan, gpu::run>();
}

#include "ops/sampling/roi_align/prepare.cuh"

#include "cuda/launch.cuh"

namespace bevops::gpu {
namespace {

using namespace roi;

template <class Real>
struct PrepareRois {
  RoiProblem problem;
  ConstMatrix boxes;
  BoxGrid<Real>* grids;
  int64_t* images;
  Pack<float, 4>* bounds;

  // A box that is not finite reaches nothing.
  BEVOPS_LANEWISE Pack<float, 4> bounds_of(const BoxGrid<Real>& box) const {
    if (!box.is_finite()) return {1, 1, 0, 0};
    double middle[2];
    double half[2];
    for (int axis = kY; axis <= kX; ++axis) {
      half[axis] = box.axes[axis].bin_size * static_cast<double>(problem.bins[axis]) / 2;
      middle[axis] = box.axes[axis].start + half[axis];
    }
    Pack<float, 4> found;
    for (int axis = kY; axis <= kX; ++axis) {
      const double sin = axis == kY ? box.sin : -box.sin;
      const double centre = box.origin[axis] + (middle[axis] * box.cos) + (middle[1 - axis] * sin);
      const double reach = Abs(half[axis] * box.cos) + Abs(half[1 - axis] * sin);
      // Two pixels, and what float may lose.
      const double slack = 2 + ((reach + Abs(centre)) * 1e-6);
      constexpr double kLargest = std::numeric_limits<float>::max();
      found.at[axis] = static_cast<float>(Min(Max(centre - reach - slack, -kLargest), kLargest));
      found.at[2 + axis] =
          static_cast<float>(Min(Max(centre + reach + slack, -kLargest), kLargest));
    }
    return found;
  }

  __device__ void operator()(int64_t block) const {
    const int64_t box = thread_in_grid(block);
    if (box >= problem.boxes) return;
    Real row[kMostBoxColumns] = {};
    for (int i = 0; i < problem.box_columns(); ++i) row[i] = load<Real>(boxes, box, i);
    BEVOPS_DEVICE_ASSERT(problem.is_image(row[0]), "boxes must begin with the index of an image");
    images[box] = static_cast<int64_t>(row[0]);
    grids[box] = {problem, row};
    bounds[box] = bounds_of(grids[box]);
  }
};

}  // namespace

PreparedRois::PreparedRois(Plan& plan, const RoiProblem& problem)
    : grids(reserve_for<BoxGrid>(plan, problem.real, problem.boxes)),
      images(reserve<int64_t>(plan, problem.boxes)),
      bounds(reserve<Pack<float, 4>>(plan, problem.boxes)) {}

void PreparedRois::prepare(const Job& job, const RoiProblem& problem) const {
  with_real_type(problem.real, [&]<class Real>() {
    launch(job,
           PrepareRois<Real>{problem, rows_of(job.input(form(job.call).boxes)),
                             job.at<BoxGrid<Real>>(grids), job.at(images), job.at(bounds)},
           blocks_for(problem.boxes));
  });
}

}  // namespace bevops::gpu

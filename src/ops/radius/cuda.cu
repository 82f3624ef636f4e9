// radius on CUDA. Edges are counted, allocated and then written, which takes one synchronisation;
// the padded form is written at once.
#include <cmath>

#include "core/dispatch.h"
#include "cuda/elements.cuh"
#include "ops/radius/search.cuh"

namespace bevops::gpu {
namespace {

using namespace neighbors;

// From one grid to the next finer, reach shrinks by this, and a flat scene's lists by its square.
constexpr int64_t kGridRatio = 4;

struct CheckScenes {
  SceneIndex scenes;
  int64_t last_scene;

  __device__ void operator()(int64_t block) const {
    const int64_t i = thread_in_grid(block);
    BEVOPS_DEVICE_ASSERT(
        i >= scenes.entries() || scenes.entry_is_valid(i, last_scene),
        "offsets must rise from 0 to the number of points, and scene ids must be sorted");
  }
};

// About the size of the cloud, so that finer grids are of use however large the radius is.
template <class Real>
struct BoundExtent {
  Columns<Real> x;
  unsigned long long* bound;

  __device__ void operator()(int64_t block) const {
    const int64_t point = thread_in_grid(block);
    if (point >= x.size) return;
    double extent = 0;
    for (int64_t axis = 0; axis < x.dimensions; ++axis) {
      const double offset = Abs(double{x.at(point, axis)} - x.at(0, axis));
      if (std::isfinite(offset)) extent = Max(extent, offset);
    }
    // The bits of numbers that are not negative order as the numbers do.
    const auto bits = static_cast<unsigned long long>(__double_as_longlong(extent));
    if (bits > *bound) atomicMax(bound, bits);
  }
};

struct SearchPlan : Plan {
  DType real = DType::kFloat32;
  int64_t dimensions = 1;
  int grids = 0;
  CellGridPlan grid;
  Region x, y, starts, settled, extent;
};

void plan(SearchPlan& plan, const Call& call, const Platform& platform) {
  const ArraySpec& x = call.input(kX);
  const int64_t points = x.shape[0];
  const int64_t queries = call.input(kY).shape[0];
  plan.real = real_type_for(x.dtype, call.input(kY).dtype);
  plan.dimensions = std::max<int64_t>(x.shape[1], 1);
  plan.x = reserve(plan, checked_product(points, plan.dimensions, size_of(plan.real)));
  plan.y = reserve(plan, checked_product(queries, plan.dimensions, size_of(plan.real)));
  if (!is_padded(call)) plan.starts = reserve(plan, (queries + 1) * size_of(DType::kInt64));

  const bool nearest = Rule<float>(call).nearest;
  if (points > kSmallScene && queries > kWarpSize) {
    plan.grid = {plan, points, plan.dimensions};
    plan.grids = 1;
    for (int64_t longest = points; nearest && longest > kSmallScene;
         longest /= kGridRatio * kGridRatio)
      ++plan.grids;
  }
  if (plan.grids > 1) {
    plan.settled = reserve(plan, queries);
    plan.extent = reserve(plan, sizeof(double));
  }
  plan.variant = plan.grids > 0 ? "cell_grid" : "whole_scenes";
  plan.tile = {{"queries", kBlockSize / kWarpSize}};
  plan.tile_bytes = nearest ? kHistogramBytes : 0;
  plan.split = split_blocks(blocks_for(queries * kWarpSize), platform);
}

template <class Real, int kDimensions>
class RadiusJob {
 public:
  RadiusJob(const SearchPlan& plan, Job& job)
      : plan_(plan), job_(job), space_{columns(kX, plan.x),       columns(kY, plan.y),
                                       scenes_of(job.inputs, kX), scenes_of(job.inputs, kY),
                                       Rule<Real>(job.call),      {}} {
    launch(job, CheckScenes{space_.scenes_x, space_.scenes_y.last_scene()},
           blocks_for(space_.scenes_x.entries()));
    launch(job, CheckScenes{space_.scenes_y, space_.scenes_x.last_scene()},
           blocks_for(space_.scenes_y.entries()));
  }

  void find_edges() {
    auto* const starts = job_.at<int64_t>(plan_.starts);
    const int64_t queries = space_.y.size;
    use_grid(0);
    clear(job_, starts, sizeof(int64_t));
    launch(job_, CountNeighbors<Real, kDimensions>{space_, starts + 1}, plan_.split.tasks);
    running_sum(job_, starts, queries + 1);
    const int64_t edges = read_on_host(job_, starts + queries);
    auto* const output = job_.allocate_output(0, {2, edges}).template as<int64_t>();
    if (edges > 0) write({.neighbors = output + edges, .starts = starts, .queries = output});
  }

  void find_padded() {
    const Array& indices = job_.outputs[0];
    write({.neighbors = indices.as<int64_t>(),
           .row_length = indices.spec.shape[1],
           .counts = job_.outputs[1].template as<int64_t>()});
  }

 private:
  Columns<Real> columns(InputIndex input, Region region) const {
    const ArrayView& points = job_.input(input);
    Real* const data = job_.at<Real>(region);
    copy_images(job_, {matrix_of(points, points.strides[0], points.strides[1])},
                {matrix_of(data, 1, points.shape[0])}, 1, {points.shape[0], points.shape[1]},
                plan_.dimensions);
    return {data, points.shape[0], plan_.dimensions};
  }

  // Grid 0 reaches the whole radius, and each further one is finer.
  void use_grid(int index) {
    if (plan_.grids == 0 || std::exchange(grid_in_use_, index) == index) return;
    const CellHash hash{static_cast<Real>(job_.call.template options<RadiusOptions>().r),
                        index > 0 ? job_.at<unsigned long long>(plan_.extent) : nullptr,
                        std::pow(kGridRatio, -index), plan_.grid.bucket_shift};
    space_.grid = build_cell_grid(plan_.grid, job_, space_.x, space_.scenes_x, hash);
  }

  void write(const Findings& findings) {
    uint8_t* settled = nullptr;
    if (plan_.grids > 1) {
      settled = job_.at<uint8_t>(plan_.settled);
      auto* const extent = job_.at<unsigned long long>(plan_.extent);
      clear(job_, settled, space_.y.size);
      clear(job_, extent, sizeof *extent);
      launch(job_, BoundExtent<Real>{space_.x, extent}, blocks_for(space_.x.size));
    }
    for (int index = std::max(plan_.grids - 1, 0); index >= 0; --index) {
      use_grid(index);
      launch(job_, WriteNeighbors<Real, kDimensions>{space_, findings, index == 0, settled},
             plan_.split.tasks, plan_.tile_bytes);
    }
  }

  const SearchPlan& plan_;
  Job& job_;
  SearchSpace<Real> space_;
  int grid_in_use_ = -1;
};

void run(const SearchPlan& plan, Job& job) {
  with_real_type(plan.real, [&]<class Real>() {
    with_dimensions(plan.dimensions, [&]<int kDimensions>() {
      RadiusJob<Real, kDimensions> radius(plan, job);
      if (is_padded(job.call)) return radius.find_padded();
      radius.find_edges();
    });
  });
}

}  // namespace
}  // namespace bevops::gpu

bevops::Backend bevops::neighbors::cuda() {
  return make_backend<gpu::SearchPlan, gpu::plan, gpu::run>();
}

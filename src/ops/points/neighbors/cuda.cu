// radius, knn and their graphs on CUDA. Edges are counted, allocated and then written, which takes
// one synchronisation; the padded form is written at once.
#include "core/views/dispatch.h"
#include "cuda/copy.h"
#include "cuda/scene_check.h"
#include "cuda/sort.h"
#include "ops/points/neighbors/nearest_scan.cuh"
#include "ops/points/neighbors/nearest_search.cuh"
#include "ops/points/neighbors/radius_search.cuh"

namespace bevops::gpu {
namespace {

using namespace neighbors;

// From here on, a tree of boxes costs more than it saves.
constexpr int64_t kManyDimensions = 16;

struct SearchPlan : Plan {
  Rule rule;
  DType real = DType::kFloat32;
  int64_t dimensions = 1;
  std::optional<CellGridPlan> grid;
  TreePlan tree;  // for the nearest
  SceneCheck scene_check;
  NumberRegion x, y;
  Region<int64_t> starts;
  Region<std::byte> scratch;
};

void plan(SearchPlan& plan, const Call& call, const Platform& platform) {
  const ArraySpec& x = points_of(call, kX);
  const ArraySpec& y = points_of(call, kY);
  const int64_t points = x.shape[0];
  const int64_t queries = y.shape[0];
  plan.rule = rule_of(call);
  plan.real = real_type_for(x.dtype, y.dtype);
  plan.dimensions = std::max<int64_t>(x.shape[1], 1);
  plan.x = reserve_columns(plan, points, plan.dimensions, plan.real);
  if (!is_graph(call)) plan.y = reserve_columns(plan, queries, plan.dimensions, plan.real);
  if (!is_padded(call)) {
    plan.scene_check = SceneCheck(plan);
    plan.starts = reserve<int64_t>(plan, queries + 1);
    plan.scratch = reserve_scratch(plan, queries + 1);
  }

  // The nearest within a radius are counted as the first are.
  const bool finds_first = !plan.rule.nearest || (!plan.rule.is_knn && !is_padded(call));
  if (finds_first && points > kSmallScene && queries > kWarpSize)
    plan.grid.emplace(plan, points, plan.dimensions);
  plan.variant = plan.grid ? "cell_grid" : "whole_scenes";
  if (plan.rule.nearest) {
    plan.tree = {plan, points, plan.dimensions, plan.real};
    plan.tree.points_only = plan.dimensions >= kManyDimensions;
    plan.variant = plan.tree.points_only ? "tiled_scan" : "box_tree";
  }
  const int64_t tile = int64_t{kBlockSize / kWarpSize} * (plan.tree.points_only ? kScanQueries : 1);
  plan.tile = {{"queries", tile}};
  plan.split = split_blocks(ceil_div(queries, tile), platform);
}

template <class Real, int kDimensions>
class SearchJob {
 public:
  SearchJob(const SearchPlan& plan, Job& job)
      : plan_(plan), job_(job), space_{{}, {}, scenes_of(job, kX), scenes_of(job, kY), plan.rule} {
    const std::array<CheckedCloud, 2> clouds{
        {{inputs_of(job.call, kX), space_.scenes_y.last_scene()},
         {inputs_of(job.call, kY), space_.scenes_x.last_scene()}}};
    plan.scene_check.run(job, std::span(clouds).first(is_graph(job.call) ? 1 : 2));
    space_.y = space_.x = columns_of(kX, plan.x);
    if (!is_graph(job.call)) space_.y = columns_of(kY, plan.y);
    if (plan.grid) {
      const CellHash hash(static_cast<Real>(plan.rule.radius), plan.grid->bucket_shift);
      grid_ = build_cell_grid(*plan.grid, job, space_.x, space_.scenes_x, hash);
    }
    if (plan.rule.nearest) tree_ = build_tree(plan.tree, job, space_.x, space_.scenes_x);
  }

  void find_edges() {
    auto* const starts = job_.at<int64_t>(plan_.starts);
    const int64_t queries = space_.y.size;
    clear(job_, starts, sizeof(int64_t));
    if (plan_.rule.is_knn) {
      launch(job_, CountNearest<Real>{space_, tree_, starts + 1}, blocks_for(queries));
    } else {
      find_first(Findings{.counts = starts + 1});
    }
    running_sum(job_, plan_.scratch, starts, queries + 1);
    const int64_t edges = read_on_host(job_, starts + queries);
    const EdgeRows rows = allocate_edges(job_, edges);
    if (edges > 0)
      write(Findings{.neighbors = rows.neighbors, .starts = starts, .queries = rows.queries});
  }

  void find_padded() {
    const Array& indices = job_.outputs[0];
    write(Findings{.neighbors = indices.as<int64_t>(),
                   .row_length = indices.spec.shape[1],
                   .counts = job_.outputs[1].template as<int64_t>()});
  }

 private:
  Columns<Real> columns_of(Side side, const NumberRegion& region) const {
    const ArrayView& points = points_of(job_.call, side);
    return load_columns<Real>(job_, points, points.shape[0], region);
  }

  void find_first(const Findings& findings) const {
    launch(job_, FindFirst<Real, kDimensions>{space_, grid_, findings},
           blocks_for(space_.y.size * kWarpSize));
  }

  void write(const Findings& findings) const {
    if (!plan_.rule.nearest) return find_first(findings);
    if (plan_.tree.points_only)
      return launch(job_, ScanForNearest<Real>{space_, tree_, findings}, plan_.split.tasks);
    launch(job_, FindNearest<Real, kDimensions>{space_, tree_, findings}, plan_.split.tasks);
  }

  const SearchPlan& plan_;
  Job& job_;
  SearchSpace<Real> space_;
  CellGrid grid_;
  PointTree<Real> tree_{};
};

void run(const SearchPlan& plan, Job& job) {
  with_real_type(plan.real, [&]<class Real>() {
    with_dimensions(plan.dimensions, [&]<int kDimensions>() {
      SearchJob<Real, kDimensions> search(plan, job);
      if (is_padded(job.call)) return search.find_padded();
      search.find_edges();
    });
  });
}

}  // namespace
}  // namespace bevops::gpu

bevops::Backend bevops::neighbors::cuda() {
  return make_backend<gpu::SearchPlan, gpu::plan, gpu::run>();
}

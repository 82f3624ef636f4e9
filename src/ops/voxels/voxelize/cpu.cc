// voxelize and voxel_coords on the CPU. Tiles of points find their cells in vectors. Each scene's
// voxels are then numbered, and the tiles copy their points.
#include <cstring>
#include <span>

#include "core/runtime/lists.h"
#include "core/views/dispatch.h"
#include "cpu/clear.h"
#include "cpu/coordinate_map.h"
#include "cpu/vector_backend.h"
#include "ops/voxels/voxelize/cpu_plan.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/voxels/voxelize/cpu.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "ops/voxels/voxelize/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {
namespace {

using namespace voxels;
using namespace coordinate_map;

// Rows land all over the result, so each is fetched this far ahead.
constexpr size_t kCopiesAhead = 24;

class VoxelJob {
 public:
  VoxelJob(const VoxelPlan& plan, Job& job)
      : plan_(plan),
        job_(job),
        options_(job.call.options<Options>()),
        points_(job.input(kPoints)),
        layout_(options_.grid),
        entries_(plan.map.entries(job)),
        entry_points_(job.at(plan.points)) {
    runs_.reserve(plan.split.tasks);
    cloud_of(job.call)
        .scenes(job.inputs)
        .for_each_scene({0, points_.shape[0]}, [&](int64_t id, Range members) {
          const int64_t first_run = std::ssize(runs_);
          for (int64_t first = members.begin; first < members.end; first += kTilePoints)
            runs_.push_back(
                {{first, std::min(first + kTilePoints, members.end)}, std::ssize(scenes_)});
          scenes_.push_back({static_cast<int32_t>(id), {first_run, std::ssize(runs_)}});
        });
  }

  void find_coords() {
    const Array& coords = job_.outputs[0];
    for_each_tile([&](const Run& run, const auto& tile) HWY_ATTR {
      tile.write_coords(options_.in_scenes ? std::optional(scenes_[run.scene].id) : std::nullopt,
                        coords.as<int32_t>() + (run.places.begin * coords.spec.shape[1]));
    });
  }

  void find_voxels() {
    for_each_tile([&](Run& run, auto tile) HWY_ATTR {
      const int64_t first = run.places.begin;
      run.entries_end =
          first + tile.write_keys(layout_, entries_.keys + first, entry_points_ + first);
    });
    job_.for_each_task(split_between(plan_.scene_workers, std::ssize(scenes_)),
                       [&](int64_t worker, int64_t scene) {
                         count_voxels(scenes_[scene], job_.at(plan_.map.table, worker));
                       });
    int64_t total = 0;
    for (Scene& scene : scenes_) scene.first_voxel = std::exchange(total, total + scene.voxels);

    if (is_padded(job_.call)) {
      pad_from(total);
    } else {
      allocate_results(job_, total);
    }
    clear_in_parallel(job_, job_.outputs[0].data, job_.outputs[0].spec.bytes());
    for_each_run([&](const Run& run) {
      describe_voxels(run);
      copy_points(run);
    });
  }

 private:
  struct Copy {
    int64_t point;
    int64_t row;
  };
  struct Scene {
    int32_t id = 0;
    Range runs;
    int64_t voxels = 0;
    int64_t first_voxel = 0;
  };

  template <class Visit>
  void for_each_run(Visit visit) {
    // One run is too short to repay handing it out.
    constexpr int64_t kRunsPerTask = 4;
    const int64_t count = std::ssize(runs_);
    job_.for_each_task({ceil_div(count, kRunsPerTask), plan_.split.workers},
                       [&](int64_t /*worker*/, int64_t task) HWY_ATTR {
                         const Range runs = piece(task, kRunsPerTask, count);
                         for (int64_t run = runs.begin; run < runs.end; ++run) visit(runs_[run]);
                       });
  }

  template <class Visit>
  void for_each_tile(Visit visit) {
    with_real_type(real_type_for(points_.dtype), [&]<class Real>() {
      const Grid<Real> grid(options_.grid);
      for_each_run([&](Run& run)
                       HWY_ATTR { visit(run, CellTile<Real>(points_, run.places, grid)); });
    });
  }

  void pad_from(int64_t voxel) const {
    const Array& coords = job_.outputs[1];
    const int64_t spare = coords.spec.shape[0] - voxel;
    std::fill_n(coords.as<int32_t>() + (voxel * coords.spec.shape[1]), spare * coords.spec.shape[1],
                -1);
    std::fill_n(job_.outputs[2].as<int64_t>() + voxel, spare, 0);
    *job_.outputs[3].as<int64_t>() = voxel;
  }

  void count_voxels(Scene& scene, uint32_t* table) const {
    const auto runs = std::span(runs_).subspan(scene.runs.begin, scene.runs.size());
    scene.voxels = std::min(number_keys(runs, entries_, table), options_.max_voxels);
  }

  // Those whose first point is in the run.
  void describe_voxels(const Run& run) const {
    const Entries entries = entries_;
    int64_t firsts[kTilePoints];
    int64_t count = 0;
    for (int64_t entry = run.places.begin; entry < run.entries_end; ++entry) {
      firsts[count] = entry;
      count += static_cast<int64_t>(entries.firsts[entry] == entry);
    }
    const Scene scene = scenes_[run.scene];
    const int64_t width = job_.outputs[1].spec.shape[1];
    auto* const coords = job_.outputs[1].as<int32_t>() + (scene.first_voxel * width);
    auto* const counts = job_.outputs[2].as<int64_t>() + scene.first_voxel;
    const KeyLayout layout = layout_;
    for (const int64_t first : std::span(firsts, count)) {
      const auto [voxel, size] = entries.tallies[first];
      if (voxel >= scene.voxels) break;
      coords[voxel * width] = scene.id;
      layout.unpack(entries.keys[first], coords + (voxel * width) + width - kAxes);
      counts[voxel] = std::min<int64_t>(size, options_.max_points);
    }
  }

  // Without branches, since which points are kept follows no pattern.
  int64_t list_copies(const Run& run, Copy* copies) const {
    const Entries entries = entries_;
    const Scene scene = scenes_[run.scene];
    const int32_t* const points = entry_points_;
    const int64_t max_points = options_.max_points;
    int64_t count = 0;
    for (int64_t entry = run.places.begin; entry < run.entries_end; ++entry) {
      const int64_t voxel =
          std::min<int64_t>(entries.tallies[entries.firsts[entry]].number, scene.voxels);
      const int64_t rank = entries.ranks[entry];
      copies[count] = {points[entry], ((scene.first_voxel + voxel) * max_points) + rank};
      count += static_cast<int>(voxel < scene.voxels) & static_cast<int>(rank < max_points);
    }
    return count;
  }

  void copy_points(const Run& run) const {
    Copy listed[kTilePoints];
    const std::span copies(listed, list_copies(run, listed));
    const int64_t bytes = size_of(points_.dtype);
    const int64_t row_bytes = points_.shape[1] * bytes;
    const int64_t step = points_.strides[1] * bytes;
    if (step == bytes && row_bytes >= 16) return copy_rows<16>(copies, 16);
    if (step == bytes && row_bytes >= 8) return copy_rows<8>(copies, 8);
    if (bytes == 8) return copy_rows<8>(copies, step);
    if (bytes == 4) return copy_rows<4>(copies, step);
    copy_rows<2>(copies, step);
  }

  // In pieces that lie `step` bytes apart. If they adjoin, the last may overlap the one before.
  template <int64_t kPiece>
  void copy_rows(std::span<const Copy> copies, int64_t step) const {
    const int64_t row_bytes = points_.shape[1] * size_of(points_.dtype);
    const int64_t stride = points_.strides[0] * size_of(points_.dtype);
    const int64_t last = row_bytes - kPiece;
    const int64_t last_source = step == kPiece ? last : last / kPiece * step;
    const auto* const points = points_.as<std::byte>();
    auto* const rows = job_.outputs[0].as<std::byte>();
    for (size_t i = 0; i < copies.size(); ++i) {
      __builtin_prefetch(
          rows + (copies[std::min(i + kCopiesAhead, copies.size() - 1)].row * row_bytes), 1);
      const auto [point, row] = copies[i];
      const std::byte* const from = points + (point * stride);
      std::byte* const to = rows + (row * row_bytes);
      for (int64_t piece = 0; piece * kPiece < last; ++piece)
        std::memcpy(to + (piece * kPiece), from + (piece * step), kPiece);
      std::memcpy(to + last, from + last_source, kPiece);
    }
  }

  const VoxelPlan& plan_;
  Job& job_;
  const Options& options_;
  const ArrayView& points_;
  KeyLayout layout_;
  Entries entries_;
  int32_t* entry_points_;
  List<Run> runs_;
  List<Scene> scenes_;  // those with points
};

void run(const VoxelPlan& plan, Job& job) {
  VoxelJob voxels(plan, job);
  if (is_coords_only(job.call)) return voxels.find_coords();
  voxels.find_voxels();
}

}  // namespace
}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bevops {

BEVOPS_VECTOR_BACKEND(voxels::cpu, voxels::VoxelPlan, plan_on_cpu, run)

}  // namespace bevops
#endif

// voxelize and voxel_coords on the CPU. Tiles of points find their cells in vectors. One pass over
// each scene's cells then numbers the voxels through a hash table, and the tiles copy their points.
#include <cstring>
#include <span>
#include <vector>

#include "core/dispatch.h"
#include "cpu/clear.h"
#include "ops/voxelize/cpu_plan.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/voxelize/cpu.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "ops/voxelize/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {
namespace {

using namespace voxels;

// What takes the place of a key once its point is known to be left out.
constexpr uint64_t kNoRow = UINT64_MAX;

class VoxelJob {
 public:
  VoxelJob(const VoxelPlan& plan, Job& job)
      : plan_(plan),
        job_(job),
        options_(job.call.options<Options>()),
        points_(job.input(kPoints)),
        layout_(options_.grid),
        keys_(job.at<uint64_t>(plan.keys)),
        indices_(job.at<int32_t>(plan.indices)),
        voxels_(job.at<Voxel>(plan.voxels)) {
    runs_.reserve(plan.split.tasks);
    kCloud.scenes(job.inputs).for_each_scene({0, points_.shape[0]}, [&](int64_t id, Range members) {
      const int64_t first_run = std::ssize(runs_);
      for (int64_t first = members.begin; first < members.end; first += kTilePoints)
        runs_.push_back({{first, std::min(first + kTilePoints, members.end)}, std::ssize(scenes_)});
      scenes_.push_back({static_cast<int32_t>(id), members.begin, {first_run, std::ssize(runs_)}});
    });
  }

  void find_coords() {
    const Array& coords = job_.outputs[0];
    for_each_tile([&](const Run& run, const auto& tile) HWY_ATTR {
      tile.write_coords(options_.in_scenes ? std::optional(scenes_[run.scene].id) : std::nullopt,
                        coords.as<int32_t>() + (run.points.begin * coords.spec.shape[1]));
    });
  }

  void find_voxels() {
    for_each_tile([&](Run& run, auto& tile) HWY_ATTR {
      run.entries = tile.write_keys(layout_, keys_ + run.points.begin, indices_ + run.points.begin);
    });
    const int64_t scenes = std::ssize(scenes_);
    job_.for_each_task({scenes, std::clamp<int64_t>(scenes, 1, plan_.scene_workers)},
                       [&](int64_t worker, int64_t scene) {
                         number_voxels(scenes_[scene], job_.at<uint32_t>(plan_.table, worker));
                       });
    int64_t total = 0;
    for (Scene& scene : scenes_) scene.first_voxel = std::exchange(total, total + scene.voxels);

    const Array& voxels = job_.allocate_output(0, {total, options_.max_points, points_.shape[1]});
    job_.allocate_output(1, {total, job_.call.outputs()[1].shape[1]});
    job_.allocate_output(2, {total});
    clear_in_parallel(job_, voxels.data, voxels.spec.bytes());
    for_each_run([&](const Run& run) {
      describe_voxels(run);
      copy_points(run);
    });
  }

 private:
  struct Run {
    Range points;
    int64_t scene = 0;
    int64_t entries = 0;
  };
  struct Scene {
    int32_t id = 0;
    int64_t first_point = 0;
    Range runs;
    int64_t voxels = 0;
    int64_t first_voxel = 0;
  };

  template <class Visit>
  void for_each_run(Visit visit) {
    job_.for_each_task({std::ssize(runs_), plan_.split.workers},
                       [&](int64_t /*worker*/, int64_t run) HWY_ATTR { visit(runs_[run]); });
  }

  template <class Visit>
  void for_each_tile(Visit visit) {
    with_real_type(real_type_for(points_.dtype), [&]<class Real>() {
      const Grid<Real> grid(options_.grid);
      for_each_run([&](Run& run) HWY_ATTR {
        CellTile<Real> tile(points_, run.points, grid);
        visit(run, tile);
      });
    });
  }

  // Replaces each key with its point's row among the scene's voxels.
  void number_voxels(Scene& scene, uint32_t* table) const {
    const auto runs = std::span(runs_).subspan(scene.runs.begin, scene.runs.size());
    int64_t entries = 0;
    for (const Run& run : runs) entries += run.entries;
    const auto most = static_cast<uint32_t>(std::min(entries, options_.max_voxels));
    const int bits = table_bits(most);
    const uint64_t last_slot = (uint64_t{1} << bits) - 1;
    std::fill_n(table, last_slot + 1, UINT32_MAX);

    Voxel* const voxels = voxels_ + scene.first_point;
    const int64_t max_points = options_.max_points;
    uint32_t count = 0;
    for (const Run& run : runs) {
      for (uint64_t& entry : std::span(keys_ + run.points.begin, run.entries)) {
        // An empty slot leads to the next voxel, made ready for this key, so that a new voxel and
        // an old one take the same path.
        const uint64_t key = entry;
        voxels[count] = {key, 0};
        uint64_t slot = (key * 0x9E3779B97F4A7C15) >> (64 - bits);
        uint32_t id = std::min(table[slot], count);
        while (voxels[id].key != key) {
          slot = (slot + 1) & last_slot;
          id = std::min(table[slot], count);
        }
        entry = kNoRow;
        if (id == most) continue;
        table[slot] = id;
        count += id == count ? 1 : 0;
        const int64_t rank = voxels[id].size++;
        entry =
            ((id * static_cast<uint64_t>(max_points)) + rank) | (rank < max_points ? 0 : kNoRow);
      }
    }
    scene.voxels = count;
  }

  // A scene has no more voxels than points, so a run takes those numbered like its points.
  void describe_voxels(const Run& run) const {
    const Scene& scene = scenes_[run.scene];
    const int64_t width = job_.outputs[1].spec.shape[1];
    auto* const coords = job_.outputs[1].as<int32_t>() + (scene.first_voxel * width);
    auto* const counts = job_.outputs[2].as<int64_t>() + scene.first_voxel;
    const Voxel* const voxels = voxels_ + scene.first_point;
    const KeyLayout layout = layout_;
    const int64_t end = std::min(run.points.end - scene.first_point, scene.voxels);
    for (int64_t id = run.points.begin - scene.first_point; id < end; ++id) {
      coords[id * width] = scene.id;
      layout.unpack(voxels[id].key, coords + ((id + 1) * width) - kAxes);
      counts[id] = std::min(voxels[id].size, options_.max_points);
    }
  }

  void copy_points(const Run& run) const {
    const int64_t bytes = size_of(points_.dtype);
    const int64_t row_bytes = points_.shape[1] * bytes;
    const int64_t step = points_.strides[1] * bytes;
    if (step == bytes && row_bytes >= 16) return copy_rows<16>(run, 16);
    if (step == bytes && row_bytes >= 8) return copy_rows<8>(run, 8);
    if (bytes == 8) return copy_rows<8>(run, step);
    if (bytes == 4) return copy_rows<4>(run, step);
    copy_rows<2>(run, step);
  }

  // In pieces that lie `step` bytes apart. If they adjoin, the last may overlap the one before.
  template <int64_t kPiece>
  void copy_rows(const Run& run, int64_t step) const {
    const int64_t row_bytes = points_.shape[1] * size_of(points_.dtype);
    const int64_t stride = points_.strides[0] * size_of(points_.dtype);
    const int64_t last = row_bytes - kPiece;
    const int64_t last_source = step == kPiece ? last : last / kPiece * step;
    const auto* const points = points_.as<std::byte>();
    std::byte* const rows = job_.outputs[0].as<std::byte>() +
                            (scenes_[run.scene].first_voxel * options_.max_points * row_bytes);
    const uint64_t* const targets = keys_ + run.points.begin;
    const int32_t* const indices = indices_ + run.points.begin;
    const int64_t entries = run.entries;
    for (int64_t i = 0; i < entries; ++i) {
      if (targets[i] == kNoRow) continue;
      const std::byte* const from = points + (indices[i] * stride);
      std::byte* const to = rows + (targets[i] * row_bytes);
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
  uint64_t* keys_;
  int32_t* indices_;
  Voxel* voxels_;
  std::vector<Run> runs_;
  std::vector<Scene> scenes_;  // those with points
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
namespace {

HWY_EXPORT(run);

void dispatch(const voxels::VoxelPlan& plan, Job& job) { HWY_DYNAMIC_DISPATCH(run)(plan, job); }

}  // namespace

Backend voxels::cpu() { return make_backend<VoxelPlan, plan_on_cpu, dispatch>(); }

}  // namespace bevops
#endif

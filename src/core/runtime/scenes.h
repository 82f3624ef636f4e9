// Which scene each point of an array belongs to, and the checks of what says so.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>

#include "bevops/call.h"
#include "core/end_of_run.h"
#include "core/views/index_vector.h"

namespace bevops {

// Kernels carry a point's index in a lane as wide as a float.
inline constexpr int64_t kMaxPoints = std::numeric_limits<int32_t>::max();

class SceneIndex {
 public:
  static SceneIndex of_equal_size(int64_t scenes, int64_t size) { return {scenes * size, size}; }

  static SceneIndex by_offsets(int64_t points, const ArrayView& offsets) {
    SceneIndex index(points, points);
    index.values_ = IndexVector(offsets);
    index.has_offsets_ = true;
    return index;
  }

  static SceneIndex by_ids(int64_t points, const ArrayView& ids) {
    SceneIndex index(points, points);
    index.values_ = IndexVector(ids);
    index.has_ids_ = true;
    return index;
  }

  BEVOPS_HOST_DEVICE int64_t points() const { return points_; }

  BEVOPS_HOST_DEVICE int64_t scene_of(int64_t point) const {
    if (has_offsets_) return count_up_to(point) - 1;
    if (has_ids_) return values_[point];
    return point < scene_size_ ? 0 : point / scene_size_;
  }

  BEVOPS_HOST_DEVICE Range points_in(int64_t scene) const {
    if (has_offsets_) return {values_[scene], values_[scene + 1]};
    if (has_ids_) return {count_up_to(scene - 1), count_up_to(scene)};
    return {scene * scene_size_, (scene + 1) * scene_size_};
  }

  // Calls visit(scene, all its points) for each scene that has a point in `range`.
  template <class Visit>
  void for_each_scene(Range range, Visit visit) const {
    while (range.begin < range.end) {
      const int64_t scene = scene_of(range.begin);
      const Range members = points_in(scene);
      visit(scene, members);
      range.begin = members.end;
    }
  }

  // A number for the point's scene that rises from scene to scene, and is at most largest_rank().
  // Ids may be huge, so their scenes are ranked by their first points.
  BEVOPS_HOST_DEVICE int64_t rank_of(int64_t point) const {
    return has_ids_ ? count_up_to(values_[point] - 1) : scene_of(point);
  }
  int64_t largest_rank() const {
    if (has_offsets_) return last_scene();
    return points_ == 0 ? 0 : (points_ - 1) / (has_ids_ ? 1 : scene_size_);
  }

  BEVOPS_HOST_DEVICE int64_t entries() const { return values_.size; }
  BEVOPS_HOST_DEVICE int64_t entry(int64_t i) const { return values_[i]; }
  // No limit, if scenes are given by ids.
  BEVOPS_HOST_DEVICE int64_t last_scene() const {
    return has_offsets_ ? values_.size - 2 : INT64_MAX;
  }

  // Offsets rise from 0 to the number of points; ids rise from 0 or more up to `last_scene` at
  // most.
  BEVOPS_HOST_DEVICE bool entry_is_valid(int64_t i, int64_t last_scene) const {
    const int64_t value = values_[i];
    if (value < (i == 0 ? 0 : values_[i - 1])) return false;
    if (has_ids_) return value <= last_scene;
    return value <= (i == 0 ? 0 : points_) && (i + 1 < values_.size || value == points_);
  }

 private:
  SceneIndex(int64_t points, int64_t scene_size) : points_(points), scene_size_(scene_size) {}

  // How many entries are at most `bound`.
  BEVOPS_HOST_DEVICE int64_t count_up_to(int64_t bound) const {
    return end_of_run({0, values_.size}, [&](int64_t i) { return values_[i] <= bound; });
  }

  IndexVector values_;
  int64_t points_;
  int64_t scene_size_;
  bool has_offsets_ = false;
  bool has_ids_ = false;
};

// Where a cloud and its scenes stand among an operator's inputs. Its points are the rows of a
// matrix, or of a batch of matrices.
struct CloudInputs {
  int points = 0;
  int offsets = 0;
  std::optional<int> ids;

  SceneIndex scenes(const Call::Inputs& inputs) const;
  bool has_scenes(const Call& call) const;
  // The input that has them.
  int given(const Call& call) const { return call.inputs()[offsets] ? offsets : ids.value(); }
  void check_arguments(const Call& call) const;
  // Of offsets or ids that are on the host.
  void check_data(const Call& call, int64_t last_scene = INT64_MAX) const;
  [[noreturn]] void fail_on_entry(const Call& call, int64_t last_scene, int64_t i,
                                  const std::function<int64_t(int64_t)>& entry) const;
};

Input scene_input(std::string_view name, const Size& length);
void check_point_count(const Call& call, int input, int64_t points);

}  // namespace bevops

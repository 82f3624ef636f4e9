// Which scene each point of an array belongs to, from offsets or from sorted ids.
#pragma once

#include <cstdint>
#include <optional>

#include "bevops/call.h"
#include "core/index_vector.h"

namespace bevops {

class SceneIndex {
 public:
  // With neither offsets nor ids, every point is in scene 0.
  SceneIndex(int64_t points, const std::optional<ArrayView>& offsets,
             const std::optional<ArrayView>& ids)
      : points_(points), has_offsets_(offsets), has_ids_(ids) {
    if (offsets) values_ = IndexVector(*offsets);
    if (ids) values_ = IndexVector(*ids);
  }

  BEVOPS_HOST_DEVICE int64_t scene_of(int64_t point) const {
    if (has_offsets_) return count_up_to(point) - 1;
    return has_ids_ ? values_[point] : 0;
  }

  BEVOPS_HOST_DEVICE Range points_in(int64_t scene) const {
    if (has_offsets_) return {values_[scene], values_[scene + 1]};
    return has_ids_ ? Range{count_up_to(scene - 1), count_up_to(scene)} : Range{0, points_};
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
  // How many entries are at most `bound`.
  BEVOPS_HOST_DEVICE int64_t count_up_to(int64_t bound) const {
    Range range{0, values_.size};
    while (range.begin < range.end) {
      const int64_t middle = range.begin + ((range.end - range.begin) / 2);
      if (values_[middle] <= bound) {
        range.begin = middle + 1;
      } else {
        range.end = middle;
      }
    }
    return range.begin;
  }

  IndexVector values_;
  int64_t points_;
  bool has_offsets_;
  bool has_ids_;
};

}  // namespace bevops

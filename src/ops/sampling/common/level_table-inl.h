// The level of each point in a list, laid out for lanes across points.
#if defined(BEVOPS_SAMPLING_LEVEL_TABLE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BEVOPS_SAMPLING_LEVEL_TABLE_INL_H
#undef BEVOPS_SAMPLING_LEVEL_TABLE_INL_H
#else
#define BEVOPS_SAMPLING_LEVEL_TABLE_INL_H
#endif

#include "core/runtime/lists.h"
#include "cpu/lanes.h"
#include "cpu/simd-inl.h"
#include "ops/sampling/common/levels.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {

#include "ops/sampling/common/level_bounds.inc"

// Starts, widths and heights, `pitch` apart. Point i has entry i % period, and a vector may begin
// at any entry.
template <class Real>
struct LevelColumns {
  static constexpr int64_t kFields = 3;

  // Calls visit(i, bounds) for the first point of each vector.
  template <class Visit>
  HWY_INLINE void for_each_vector(int64_t points, Visit visit) const {
    if (points == 0) return;
    const hn::ScalableTag<Real> d;
    const LevelColumns copy = *this;  // the compiler knows that no store changes this
    const int64_t step = kLanes<decltype(d)> % period;
    int64_t entry = 0;
    for (int64_t i = 0; i < points; i += kLanes<decltype(d)>) {
      const Real* at = copy.first + entry;
      visit(i, LevelBounds<hn::Vec<decltype(d)>>{hn::LoadU(d, at), hn::LoadU(d, at + copy.pitch),
                                                 hn::LoadU(d, at + (2 * copy.pitch))});
      entry += entry + step < copy.period ? step : step - copy.period;
    }
  }

  const Real* first;
  int64_t pitch;
  int64_t period;
};

// For points that stay with each level for a `run`, and then begin again.
template <class Real>
class LevelTable {
 public:
  LevelTable(const Levels& levels, int64_t run) : period_(levels.size() * run) {
    if (period_ == 0) return;
    fields_.resize(LevelColumns<Real>::kFields * pitch());
    for (int64_t i = 0; i < pitch(); ++i) {
      const Level level = levels[i % period_ / run];
      fields_[i] = static_cast<Real>(level.start);
      fields_[i + pitch()] = static_cast<Real>(level.width);
      fields_[i + (2 * pitch())] = static_cast<Real>(level.height);
    }
  }

  LevelColumns<Real> columns() const { return {fields_.data(), pitch(), period_}; }

 private:
  int64_t pitch() const { return period_ + kMaxLanes; }

  int64_t period_;
  List<Real> fields_;
};

}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

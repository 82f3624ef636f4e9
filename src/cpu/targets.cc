#include "cpu/targets.h"

#include <algorithm>

#include "bevops/platform.h"
#include "core/fail.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/targets.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {
namespace {

int64_t target_bit() { return HWY_TARGET; }
int target_bytes() { return HWY_MAX_BYTES; }

}  // namespace
}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bevops {
namespace {

HWY_EXPORT(target_bit);
HWY_EXPORT(target_bytes);

// Read once, before set_vector_target hides any.
const std::vector<int64_t>& usable_targets() {
  static const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
  return targets;
}

}  // namespace

int vector_bytes() { return HWY_DYNAMIC_DISPATCH(target_bytes)(); }

std::vector<std::string> vector_targets() {
  std::vector<std::string> names;
  for (const int64_t target : usable_targets()) names.emplace_back(hwy::TargetName(target));
  return names;
}

std::string vector_target() { return hwy::TargetName(HWY_DYNAMIC_DISPATCH(target_bit)()); }

void set_vector_target(std::string_view name) {
  const auto found = std::ranges::find(usable_targets(), name, hwy::TargetName);
  if (found == usable_targets().end()) {
    fail("set_vector_target", "name must be one of ", join(usable_targets(), ", ", hwy::TargetName),
         ", got ", name);
  }
  hwy::DisableTargets(*found - 1);  // better targets have lower bits
}

}  // namespace bevops
#endif

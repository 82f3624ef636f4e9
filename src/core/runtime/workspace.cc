#include "core/runtime/workspace.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

#include "bevops/context.h"

namespace bevops {
namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr int64_t kGapBytes = kWorkspaceAlignment;
constexpr auto kPoison = __asan_poison_memory_region;
constexpr auto kUnpoison = __asan_unpoison_memory_region;
#else
constexpr int64_t kGapBytes = 0;
constexpr auto kPoison = [](void*, size_t) {};
constexpr auto kUnpoison = kPoison;
#endif

void mark_gaps(const Plan& plan, std::byte* workspace, auto mark) {
  for (const auto [offset, pitch, count] : plan.gaps) {
    for (int64_t i = 0; i < count; ++i) mark(workspace + offset + (i * pitch), kGapBytes);
  }
}

}  // namespace

Placement reserve_bytes(Plan& plan, int64_t bytes, int64_t copies) {
  if (bytes == 0) return {plan.workspace_bytes};
  const int64_t padded = round_up(bytes, kWorkspaceAlignment);
  const Placement placed{plan.workspace_bytes, bytes, checked_sum(padded, kGapBytes)};
  plan.workspace_bytes = checked_sum(placed.offset, checked_product(placed.pitch, copies));
  if (kGapBytes > 0 && copies > 0 && !plan.gaps.is_full())
    plan.gaps.push_back({placed.offset + padded, placed.pitch, copies});
  return placed;
}

PoisonedGaps::PoisonedGaps(const Plan& plan, std::byte* workspace)
    : plan_(plan), workspace_(workspace) {
  mark_gaps(plan_, workspace_, kPoison);
}

PoisonedGaps::~PoisonedGaps() { mark_gaps(plan_, workspace_, kUnpoison); }

}  // namespace bevops

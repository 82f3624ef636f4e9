#include "support/bare_job.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace bevops::testing {
namespace {

TEST(Workspace, CopiesAreAlignedAndApart) {
  Plan plan;
  const Region<uint16_t> shorts = reserve<uint16_t>(plan, 3, 2);
  const NumberRegion reals = reserve(plan, DType::kFloat64, 100);
  EXPECT_EQ(shorts.size(), 3);
  const BareJob job(plan);
  EXPECT_GE(job->at(shorts, 1), job->at(shorts, 0) + 3);
  EXPECT_GE(job->bytes_at(reals), job->bytes_at(shorts, 1) + 6);
  EXPECT_LE(job->bytes_at(reals) + 800, job->workspace + plan.workspace_bytes);
  for (const std::byte* start : {job->bytes_at(shorts, 1), job->bytes_at(reals)})
    EXPECT_EQ(reinterpret_cast<uintptr_t>(start) % kWorkspaceAlignment, 0);
}

TEST(Workspace, ASizePast64BitsIsRefused) {
  Plan plan;
  EXPECT_THROW(reserve<double>(plan, INT64_MAX / 4), Error);
  EXPECT_THROW(reserve(plan, DType::kFloat32, int64_t{1} << 40, int64_t{1} << 40), Error);
}

#ifdef __SANITIZE_ADDRESS__
TEST(Workspace, TheSanitizerSeesARunFromOneCopyIntoTheNext) {
  Plan plan;
  const auto region = reserve<std::byte>(plan, kWorkspaceAlignment, 2);
  reserve<int>(plan, 1);
  const BareJob job(plan);
  for (const int copy : {0, 1}) {
    EXPECT_EQ(__asan_region_is_poisoned(job->at(region, copy), region.bytes), nullptr);
    EXPECT_TRUE(__asan_address_is_poisoned(job->at(region, copy) + region.bytes));
  }
}
#endif

}  // namespace
}  // namespace bevops::testing

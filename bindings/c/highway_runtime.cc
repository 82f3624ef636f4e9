// Highway is all headers, but for the choice of a target. Where it is installed as a shared
// library, the shared library makes that choice here: the library's name and state would be shared
// with any other package's Highway, of whatever release.
#ifdef HWY_SHARED_DEFINE
#include <hwy/targets.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

namespace hwy {
namespace {

std::atomic<int64_t> disabled = 0;

}  // namespace

int64_t SupportedTargets() {
  int64_t wider = 0;
#if HWY_ARCH_X86
  if (__builtin_cpu_supports("x86-64-v3")) wider |= HWY_AVX2;
  if (__builtin_cpu_supports("x86-64-v4")) wider |= HWY_AVX3;
#endif
  return (HWY_STATIC_TARGET | (HWY_TARGETS & HWY_SSE4) | wider) & ~disabled;
}

void DisableTargets(int64_t disabled_targets) {
  disabled = disabled_targets;
  GetChosenTarget().DeInit();
}

ChosenTarget& GetChosenTarget() {
  static ChosenTarget chosen;
  return chosen;
}

// NOLINTNEXTLINE(modernize-avoid-variadic-functions)
void Abort(const char* file, int line, const char* format, ...) {
  std::fprintf(stderr, "%s:%d: %s\n", file, line, format);  // NOLINT(modernize-use-std-print)
  std::abort();
}

}  // namespace hwy
#endif

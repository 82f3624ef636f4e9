#include "real_time/allocations.h"

#include <atomic>
#include <cstdlib>

namespace {

std::atomic<int64_t> allocations = 0;

}  // namespace

int64_t bevops::testing::allocations_so_far() { return allocations; }

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
// A sanitizer has its own malloc and operator new, which call this.
extern "C" void __sanitizer_malloc_hook(const volatile void* /*block*/, size_t /*bytes*/) {
  ++allocations;
}
#else
// These take the place of glibc's, under operator new too.
extern "C" {
void* __libc_malloc(size_t bytes);
void* __libc_calloc(size_t count, size_t bytes);
void* __libc_memalign(size_t alignment, size_t bytes);

void* malloc(size_t bytes) noexcept {
  ++allocations;
  return __libc_malloc(bytes);
}
void* calloc(size_t count, size_t bytes) noexcept {
  ++allocations;
  return __libc_calloc(count, bytes);
}
void* aligned_alloc(size_t alignment, size_t bytes) noexcept {
  ++allocations;
  return __libc_memalign(alignment, bytes);
}
}
#endif
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

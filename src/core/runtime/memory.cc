#include "core/runtime/memory.h"

#include <sys/mman.h>

#include <cstdlib>

#include "core/arithmetic.h"
#include "core/fail.h"

namespace bevops {
namespace {

constexpr int64_t kHugePageBytes = 2 << 20;

}  // namespace

void advise_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] size_t bytes) {
#ifdef MADV_HUGEPAGE
  if (std::align(kHugePageBytes, kHugePageBytes, data, bytes) != nullptr) {
    madvise(data, bytes / kHugePageBytes * kHugePageBytes, MADV_HUGEPAGE);
  }
#endif
}

void fail_to_allocate(const ArraySpec& spec) {
  throw Error(Error::Kind::kMemory, concat("cannot allocate ", spec.bytes(), " bytes for ",
                                           name_of(spec.dtype), " ", to_string(spec.shape)));
}

Array allocate_on_host(const ArraySpec& spec) {
  // Plain malloc, because glibc reuses its blocks from call to call more readily than aligned ones.
  auto room = static_cast<size_t>(checked_sum(spec.bytes(), kCacheLineBytes));
  void* data = std::malloc(room);
  if (data == nullptr) fail_to_allocate(spec);
  std::shared_ptr<void> owner(data, std::free);
  return {spec, std::align(kCacheLineBytes, spec.bytes(), data, room), std::move(owner)};
}

Array allocate_output(const Context& context, int index, const ArraySpec& spec) {
  const int64_t bytes = spec.bytes();
  Array array = context.allocator->allocate_output(index, spec, context.stream);
  if (spec.device.is_cpu()) advise_huge_pages(array.data, bytes);
  return array;
}

}  // namespace bevops

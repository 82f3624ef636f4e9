#pragma once

#include <cstddef>
#include <cstdint>

#include "bevops/context.h"

namespace bevops {

inline constexpr int64_t kCacheLineBytes = 64;

// As __builtin_prefetch numbers them.
enum class CacheLevel : uint8_t { kSecond = 2, kFirst = 3 };

template <CacheLevel kLevel = CacheLevel::kFirst>
[[gnu::always_inline]] inline void prefetch(const void* data, int64_t bytes) {
  for (int64_t i = 0; i < bytes; i += kCacheLineBytes)
    __builtin_prefetch(static_cast<const char*>(data) + i, 0, static_cast<int>(kLevel));
}

// Makes the first touch of host memory cheaper, if all of it will be used.
void advise_huge_pages(void* data, size_t bytes);

[[noreturn]] void fail_to_allocate(const ArraySpec& spec);

Array allocate_on_host(const ArraySpec& spec);

// Takes an output from the context's allocator. First touch of new memory can cost more than the
// kernel that fills it, so large host arrays are marked for huge pages, whoever allocated them.
Array allocate_output(const Context& context, int index, const ArraySpec& spec);

}  // namespace bevops

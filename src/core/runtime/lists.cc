#include "core/runtime/lists.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/arithmetic.h"
#include "core/runtime/memory.h"

namespace bevops {
namespace {

// The longest lists take under 2 bytes for each point of 12, or a tile of doubles for each worker.
constexpr int64_t kInputBytesPerListByte = 4;
constexpr int64_t kMostBytesPerInput = 4 << 20;
constexpr int64_t kBytesPerWorker = 128 << 10;

thread_local ListMemory* in_use = nullptr;

// No two workers' blocks share a cache line.
size_t size_class(size_t bytes) {
  return std::bit_width(std::max<size_t>(bytes, kCacheLineBytes) - 1);
}

}  // namespace

int64_t room_for_lists(const Call& call, int64_t workers) {
  int64_t bytes = workers * kBytesPerWorker;
  for (const auto& input : call.inputs()) {
    if (input) bytes += std::min(input->bytes() / kInputBytesPerListByte, kMostBytesPerInput);
  }
  return round_up(bytes, kWorkspaceAlignment);
}

ListMemory::Scope::Scope(ListMemory* memory)
    : before_(
          std::exchange(in_use, memory != nullptr && !memory->room_.empty() ? memory : nullptr)) {}

ListMemory::Scope::~Scope() { in_use = before_; }

ListMemory* ListMemory::current() { return in_use; }

void* ListMemory::take(size_t bytes) {
  if (bytes > room_.size()) return nullptr;
  const std::scoped_lock lock(mutex_);
  FreeBlock*& first = free_.at(size_class(bytes));
  if (first != nullptr) return std::exchange(first, first->next);
  const size_t size = size_t{1} << size_class(bytes);
  return size <= room_.size() - used_ ? &room_[std::exchange(used_, used_ + size)] : nullptr;
}

bool ListMemory::take_back(void* block, size_t bytes) {
  const auto offset =
      reinterpret_cast<uintptr_t>(block) - reinterpret_cast<uintptr_t>(room_.data());
  if (offset >= room_.size()) return false;
  const std::scoped_lock lock(mutex_);
  FreeBlock*& first = free_.at(size_class(bytes));
  first = ::new (block) FreeBlock{first};
  return true;
}

}  // namespace bevops

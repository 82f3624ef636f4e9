// Short lists whose length follows the data, so that no plan can place them: a tree's leaves, the
// scenes of a batch. They come from the end of a lent workspace, and otherwise from the heap.
#pragma once

#include <array>
#include <cstddef>
#include <mutex>
#include <span>
#include <vector>

#include "bevops/call.h"

namespace bevops {

// What a plan sets aside for them.
int64_t room_for_lists(const Call& call, int64_t workers);

// Hands out blocks whose sizes are powers of 2, and reuses those that come back.
class ListMemory {
 public:
  // Makes it the one that this thread's new lists use, while it lives.
  class Scope {
   public:
    explicit Scope(ListMemory* memory);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    ListMemory* before_;
  };

  explicit ListMemory(std::span<std::byte> room) : room_(room) {}

  // Null unless the call in progress has room.
  static ListMemory* current();

  // Null if the room is used up.
  void* take(size_t bytes);
  // Returns whether the block was one of these.
  bool take_back(void* block, size_t bytes);

 private:
  struct FreeBlock {
    FreeBlock* next;
  };

  std::span<std::byte> room_;
  size_t used_ = 0;
  std::array<FreeBlock*, 64> free_{};  // by the logarithm of their size
  std::mutex mutex_;
};

template <class T>
struct ListAllocator {
  using value_type = T;

  ListAllocator() = default;
  template <class Other>
  ListAllocator(const ListAllocator<Other>& other) : memory(other.memory) {}

  T* allocate(size_t count) {
    void* const block = memory != nullptr ? memory->take(count * kBytes) : nullptr;
    return block != nullptr ? static_cast<T*>(block) : std::allocator<T>().allocate(count);
  }
  void deallocate(T* block, size_t count) {
    if (memory == nullptr || !memory->take_back(static_cast<void*>(block), count * kBytes))
      std::allocator<T>().deallocate(block, count);
  }
  bool operator==(const ListAllocator&) const = default;

  static constexpr size_t kBytes = sizeof(T);  // NOLINT(bugprone-sizeof-expression)
  ListMemory* memory = ListMemory::current();
};

template <class T>
using List = std::vector<T, ListAllocator<T>>;

}  // namespace bevops

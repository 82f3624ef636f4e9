// Stands in for CUB's header of this name.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <numeric>
#include <vector>

namespace cub {

template <class T>
struct DoubleBuffer {
  DoubleBuffer(T* current, T* alternate) : current(current), alternate(alternate) {}
  T* Current() const { return current; }

  T* current;
  T* alternate;
};

struct DeviceRadixSort {
  template <class Key, class Value>
  static cudaError_t SortPairs(void* scratch, size_t& bytes, DoubleBuffer<Key>& keys,
                               DoubleBuffer<Value>& values, int64_t count, int begin_bit,
                               int end_bit, cudaStream_t stream) {
    std::memset(scratch, 0xFF, bytes);
    return cuda_on_host::enqueue(stream, [&] {
      const Key sorted_bits = (~Key{0} >> ((8 * sizeof(Key)) - end_bit)) & (~Key{0} << begin_bit);
      std::vector<int64_t> order(count);
      std::iota(order.begin(), order.end(), 0);
      std::ranges::sort(order, {},
                        [&](int64_t i) { return std::pair(keys.current[i] & sorted_bits, i); });
      for (int64_t i = 0; i < count; ++i) {
        keys.alternate[i] = keys.current[order[i]];
        values.alternate[i] = values.current[order[i]];
      }
      std::swap(keys.current, keys.alternate);
      std::swap(values.current, values.alternate);
    });
  }
};

}  // namespace cub

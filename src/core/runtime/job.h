// What a kernel is handed: checked inputs, outputs to fill, and the workspace that it planned.
#pragma once

#include <cassert>
#include <cstddef>
#include <functional>

#include "bevops/call.h"
#include "core/runtime/planning.h"

namespace bevops {

struct Job {
  const Call& call;
  const Context& context;
  Call::Inputs inputs;  // the call's, or their staged copies
  Arrays outputs;
  bool outputs_are_lent = false;
  std::byte* workspace = nullptr;

  const ArrayView& input(int index) const { return inputs[index].value(); }

  template <class T>
  T* at(const Region<T>& region, int64_t copy = 0) const {
    return reinterpret_cast<T*>(bytes_at(region, copy));
  }

  // T is as wide as the region's numbers, or is made of them.
  template <class T>
  T* at(const NumberRegion& region, int64_t copy = 0) const {
    [[maybe_unused]] const size_t number = size_of(region.dtype);
    assert(region.bytes == 0 ||
           (std::is_arithmetic_v<T> ? sizeof(T) == number : sizeof(T) % number == 0));
    return reinterpret_cast<T*>(bytes_at(region, copy));
  }

  std::byte* bytes_at(const Placement& region, int64_t copy = 0) const {
    return workspace + region.offset + (copy * region.pitch);
  }

  // A kernel calls it for an output whose size depends on the data. A lent one is cut to size.
  const Array& allocate_output(int index, const Dims& shape);
  const Array& place_output(int index, const ArraySpec& spec);

  // Calls work(worker, task) once for every task, on the context's executor. No two threads share a
  // worker number at once.
  template <class Work>
  void for_each_task(const Split& split, const Work& work) const {
    run_tasks(split, std::cref(work));  // a std::function would allocate a copy
  }
  void run_tasks(const Split& split, const std::function<void(int64_t, int64_t)>& work) const;

  // Cuts `count` items into an even part for each task, and calls work(part, its range).
  template <class Work>
  void for_each_part(const Split& split, int64_t count, Work work) const {
    for_each_task(split, [&](int64_t /*worker*/, int64_t part) {
      work(part, Split{count, split.tasks}.range(part));
    });
  }
};

}  // namespace bevops

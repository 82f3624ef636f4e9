// Lays out a call's scratch memory. Any part of a plan reserves its own regions, in any order.
#pragma once

#include <cstddef>
#include <cstdint>

#include "bevops/plan.h"
#include "core/arithmetic.h"

namespace bevops {

// One or more equal copies (one for each worker, say), each aligned to kWorkspaceAlignment.
struct Placement {
  int64_t offset = 0;
  int64_t bytes = 0;  // of one copy
  int64_t pitch = 0;  // from one to the next
};

template <class T>
struct Region : Placement {
  int64_t size() const { return bytes / int64_t{sizeof(T)}; }
};

// Of numbers whose type the plan chooses, or of structs that are made of them.
struct NumberRegion : Placement {
  DType dtype = DType::kFloat32;
};

Placement reserve_bytes(Plan& plan, int64_t bytes, int64_t copies);

template <class T>
Region<T> reserve(Plan& plan, int64_t count, int64_t copies = 1) {
  return {reserve_bytes(plan, checked_product(count, int64_t{sizeof(T)}), copies)};
}

inline NumberRegion reserve(Plan& plan, DType dtype, int64_t count, int64_t copies = 1) {
  return {reserve_bytes(plan, checked_product(count, size_of(dtype)), copies), dtype};
}

// Of a struct that is a template on float or double.
template <template <class> class Of>
NumberRegion reserve_for(Plan& plan, DType real, int64_t count) {
  const int64_t bytes = real == DType::kFloat64 ? sizeof(Of<double>) : sizeof(Of<float>);
  return {reserve_bytes(plan, checked_product(count, bytes), 1), real};
}

// While it lives, AddressSanitizer reports a kernel that runs from one copy into the next.
class PoisonedGaps {
 public:
  PoisonedGaps(const Plan& plan, std::byte* workspace);
  PoisonedGaps(const PoisonedGaps&) = delete;
  PoisonedGaps& operator=(const PoisonedGaps&) = delete;
  ~PoisonedGaps();

 private:
  const Plan& plan_;
  std::byte* workspace_;
};

}  // namespace bevops

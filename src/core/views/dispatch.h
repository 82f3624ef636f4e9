// Turns a run-time DType into a template argument: `work` is called as work.operator()<T>().
#pragma once

#include "bevops/array.h"

namespace bevops {

// The type that arithmetic is done in.
template <class Work>
decltype(auto) with_real_type(DType dtype, Work&& work) {
  if (dtype == DType::kFloat64) return work.template operator()<double>();
  return work.template operator()<float>();
}

template <class Work>
decltype(auto) with_float_type(DType dtype, Work&& work) {
  if (dtype == DType::kFloat16) return work.template operator()<Float16>();
  if (dtype == DType::kBFloat16) return work.template operator()<BFloat16>();
  return with_real_type(dtype, work);
}

template <class Work>
decltype(auto) with_any_type(DType dtype, Work&& work) {
  if (dtype == DType::kInt32) return work.template operator()<int32_t>();
  if (dtype == DType::kInt64) return work.template operator()<int64_t>();
  return with_float_type(dtype, work);
}

constexpr DType real_type_for(DType a, DType b = DType::kFloat32) {
  return a == DType::kFloat64 || b == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32;
}

}  // namespace bevops

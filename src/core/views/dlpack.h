// Arrays as DLPack describes them.
#pragma once

#include <optional>
#include <string_view>

#include "bevops/array.h"
#include "bevops/c_api.h"

namespace bevops {

bevops_dtype dlpack_type(DType dtype);
std::optional<DType> dtype_from(bevops_dtype dtype);

// `op` and `name` are for errors.
ArrayView view_of(const bevops_tensor& tensor, std::string_view op, std::string_view name);

// It points into `spec`.
bevops_tensor tensor_of(const ArraySpec& spec, const void* data);

}  // namespace bevops

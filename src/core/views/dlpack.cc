#include "core/views/dlpack.h"

#include "core/fail.h"

namespace bevops {
namespace {

// DLPack's kinds of device. Pinned memory is the CPU's, and managed memory is the GPU's.
constexpr int32_t kPinned = 3;
constexpr int32_t kManaged = 13;

Device device_of(const bevops_tensor& tensor, std::string_view op, std::string_view name) {
  const auto [kind, index] = tensor.device;
  if (kind == BEVOPS_CPU || kind == kPinned) return {};
  if (kind == BEVOPS_CUDA || kind == kManaged) return Device::cuda(index);
  fail(op, name, " must be on the CPU or a CUDA device, got DLPack's device type ", kind);
}

}  // namespace

bevops_dtype dlpack_type(DType dtype) {
  const auto bits = static_cast<uint8_t>(8 * size_of(dtype));
  switch (dtype) {
    case DType::kBool: return {BEVOPS_BOOL, bits, 1};
    case DType::kBFloat16: return {BEVOPS_BFLOAT, bits, 1};
    case DType::kInt32:
    case DType::kInt64: return {BEVOPS_INT, bits, 1};
    default: return {BEVOPS_FLOAT, bits, 1};
  }
}

std::optional<DType> dtype_from(bevops_dtype dtype) {
  for (size_t i = 0; i < kDTypeCount && dtype.lanes == 1; ++i) {
    const bevops_dtype known = dlpack_type(static_cast<DType>(i));
    if (known.code == dtype.code && known.bits == dtype.bits) return static_cast<DType>(i);
  }
  return std::nullopt;
}

ArrayView view_of(const bevops_tensor& tensor, std::string_view op, std::string_view name) {
  const std::optional<DType> dtype = dtype_from(tensor.dtype);
  if (!dtype) {
    fail_as(Error::Kind::kType, op, name, " must have a type that bevops knows, got DLPack's code ",
            int{tensor.dtype.code}, " with ", tensor.dtype.lanes, " x ", int{tensor.dtype.bits},
            " bits");
  }
  if (tensor.ndim < 0 || tensor.ndim > kMaxRank)
    fail(op, name, " must have at most ", kMaxRank, " axes, got ", tensor.ndim);
  if (tensor.ndim > 0 && tensor.shape == nullptr)
    fail(op, name, " must have a shape, got a null pointer");
  Dims shape;
  Dims strides;
  for (int axis = 0; axis < tensor.ndim; ++axis) {
    shape.push_back(tensor.shape[axis]);
    if (tensor.strides != nullptr) strides.push_back(tensor.strides[axis]);
  }
  const auto* const first = static_cast<const char*>(tensor.data);
  return naming_operator(op, [&] {
    return ArrayView({*dtype, shape, strides, device_of(tensor, op, name)},
                     first == nullptr ? nullptr : first + tensor.byte_offset);
  });
}

bevops_tensor tensor_of(const ArraySpec& spec, const void* data) {
  return {const_cast<void*>(data),
          {spec.device.is_cpu() ? BEVOPS_CPU : BEVOPS_CUDA, spec.device.index},
          spec.rank(),
          dlpack_type(spec.dtype),
          const_cast<int64_t*>(spec.shape.begin()),
          const_cast<int64_t*>(spec.strides.begin()),
          0};
}

}  // namespace bevops

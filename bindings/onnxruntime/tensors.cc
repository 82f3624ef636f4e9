#include "tensors.h"

#include <array>
#include <memory>

#include "core/fail.h"

namespace bevops::ort {
namespace {

DType dtype_from(ONNXTensorElementDataType type, std::string_view op, std::string_view name) {
  switch (type) {
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16: return DType::kFloat16;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16: return DType::kBFloat16;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT: return DType::kFloat32;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE: return DType::kFloat64;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32: return DType::kInt32;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64: return DType::kInt64;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL: return DType::kBool;
    default:
      fail_as(Error::Kind::kType, op, name, " must hold floats, int32 or int64, got ONNX's type ",
              static_cast<int>(type));
  }
}

}  // namespace

ArrayView view_of(const OrtApi& api, const OrtValue& tensor, std::string_view op,
                  std::string_view name) {
  OrtTensorTypeAndShapeInfo* info = nullptr;
  check(api, api.GetTensorTypeAndShape(&tensor, &info));
  const std::unique_ptr<OrtTensorTypeAndShapeInfo, decltype(api.ReleaseTensorTypeAndShapeInfo)>
      owner(info, api.ReleaseTensorTypeAndShapeInfo);

  ONNXTensorElementDataType type = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
  check(api, api.GetTensorElementType(info, &type));
  const DType dtype = dtype_from(type, op, name);

  size_t rank = 0;
  check(api, api.GetDimensionsCount(info, &rank));
  if (rank > kMaxRank) fail(op, name, " must have at most ", kMaxRank, " axes, got ", rank);
  std::array<int64_t, kMaxRank> sizes{};
  check(api, api.GetDimensions(info, sizes.data(), rank));
  Dims shape;
  for (size_t axis = 0; axis < rank; ++axis) shape.push_back(sizes[axis]);

  // These versions of the API have no way to ask for data that is only read.
  void* data = nullptr;
  check(api, api.GetTensorMutableData(const_cast<OrtValue*>(&tensor), &data));
  return {ArraySpec(dtype, shape), data};
}

}  // namespace bevops::ort

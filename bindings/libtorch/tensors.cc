#include "tensors.h"

#include <algorithm>
#include <array>

#include "core/runtime/memory.h"
#include "core/views/dlpack.h"

namespace bevops::libtorch {
namespace {

// The ABI has a function for each type's number, under the name that bevops has for it too.
int32_t code_of(std::string_view dtype) {
  const std::string function = concat("aoti_torch_dtype_", dtype);
  return Function<int32_t()>(function.c_str()).unchecked();
}

// In the order of DType.
const std::array<int32_t, kDTypeCount>& codes() {
  static const auto all = [] {
    std::array<int32_t, kDTypeCount> found{};
    for (size_t i = 0; i < found.size(); ++i) found.at(i) = code_of(name_of(static_cast<DType>(i)));
    return found;
  }();
  return all;
}

std::optional<DType> known_type(Tensor* tensor) {
  const auto* const code = std::ranges::find(codes(), abi().dtype.get<int32_t>(tensor));
  if (code == codes().end()) return std::nullopt;
  return static_cast<DType>(code - codes().begin());
}

std::string_view name_of_unknown_type(Tensor* tensor) {
  for (const std::string_view name :
       {"int8", "int16", "uint8", "uint16", "uint32", "uint64", "complex64", "complex128"}) {
    if (code_of(name) == abi().dtype.get<int32_t>(tensor)) return name;
  }
  return "another type";
}

ArraySpec spec_of(Tensor* tensor, DType dtype, std::string_view op, std::string_view name) {
  // The dispatcher picks a kernel by one of the tensors, so another may be anywhere.
  const auto device = abi().device_type.get<int32_t>(tensor);
  if (device != abi().cpu && device != abi().cuda)
    fail(op, name, " must be on the CPU or a CUDA device, got PyTorch's device type ", device);
  const bevops_tensor described{.device = {device == abi().cpu ? BEVOPS_CPU : BEVOPS_CUDA,
                                           abi().device_index.get<int32_t>(tensor)},
                                .ndim = static_cast<int32_t>(abi().rank.get<int64_t>(tensor)),
                                .dtype = dlpack_type(dtype),
                                .shape = abi().sizes.get<int64_t*>(tensor),
                                .strides = abi().strides.get<int64_t*>(tensor)};
  return bevops::view_of(described, op, name);
}

}  // namespace

std::optional<ArrayView> view_of(Tensor* tensor, const Schema& schema, const Input& input) {
  if (tensor == nullptr) return std::nullopt;
  const std::optional<DType> dtype = known_type(tensor);
  if (!dtype) {
    fail_as(Error::Kind::kType, schema.name, input.name, " must be ",
            join(input.types, " or ", name_of), ", got ", name_of_unknown_type(tensor));
  }
  const ArraySpec spec = spec_of(tensor, *dtype, schema.name, input.name);
  return ArrayView(spec, abi().const_data.get<const void*>(tensor));
}

Array array_of(Tensor* tensor, const Schema& schema, const Output& output) {
  const std::optional<DType> dtype = tensor == nullptr ? std::nullopt : known_type(tensor);
  if (!dtype) {
    fail_as(Error::Kind::kType, schema.name, output.name, " must be of the result's type, got ",
            tensor == nullptr ? "an undefined tensor" : name_of_unknown_type(tensor));
  }
  return {spec_of(tensor, *dtype, schema.name, output.name), abi().mutable_data.get<void*>(tensor)};
}

Array TensorAllocator::allocate(const ArraySpec& spec, void* /*stream*/) {
  const bool on_cpu = spec.device.is_cpu();
  Tensor* tensor = nullptr;
  if (abi().empty.unchecked(spec.rank(), spec.shape.begin(), spec.strides.begin(),
                            codes().at(static_cast<size_t>(spec.dtype)),
                            on_cpu ? abi().cpu : abi().cuda, on_cpu ? -1 : spec.device.index,
                            &tensor) != 0) {
    fail_to_allocate(spec);
  }
  std::shared_ptr<void> owner(tensor, [](Tensor* held) { abi().delete_tensor.unchecked(held); });
  return {spec, abi().mutable_data.get<void*>(tensor), std::move(owner)};
}

}  // namespace bevops::libtorch

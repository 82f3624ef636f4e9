// libtorch's tensors as bevops's arrays.
#pragma once

#include <optional>

#include "abi.h"
#include "bevops/context.h"
#include "bevops/schema.h"

namespace bevops::libtorch {

// These borrow. A null tensor is one that was left out.
std::optional<ArrayView> view_of(Tensor* tensor, const Schema& schema, const Input& input);
Array array_of(Tensor* tensor, const Schema& schema, const Output& output);

// Makes arrays that are tensors. On CUDA they come from PyTorch's cache, for its current stream.
class TensorAllocator final : public Allocator {
 public:
  Array allocate(const ArraySpec& spec, void* stream) override;

  // Of an array that this made, which keeps the handle.
  static Tensor* tensor_of(const Array& array) { return static_cast<Tensor*>(array.owner.get()); }
};

}  // namespace bevops::libtorch

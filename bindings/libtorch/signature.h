// The signatures of `torch.ops.bevops`, which Python and libtorch share. Saved programs name them,
// so they may only be appended to.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bevops/schema.h"

namespace bevops::libtorch {

// NAME, NAME_by_tensors, NAME_into or NAME_by_tensors_into.
struct Form {
  // Of an operator with real options. PyTorch has no symbolic float argument, so this form takes
  // them as tensors and reads them when it runs.
  bool by_tensors = false;
  // Of an operator whose results can have fixed sizes. This form takes them first, and fills them.
  bool into = false;
};

struct Parameter {
  enum class Role : uint8_t { kOutput, kInput, kAttribute };
  enum class Type : uint8_t { kTensor, kFlag, kInteger, kReal, kText, kIntegers };

  Role role;
  size_t index;  // among the schema's entries of that role
  Type type;
  bool optional;
};

std::vector<Parameter> parameters_of(const Schema& schema, Form form);

// Such as "nms_bev_by_tensors".
std::string name_in_torch(const Schema& schema, Form form);

// In PyTorch's schema language, or nothing if the operator lacks the form.
std::optional<std::string> signature_of(const Schema& schema, Form form);

}  // namespace bevops::libtorch

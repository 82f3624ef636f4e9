// A call as a node stores it. Files of earlier releases hold this, so it may only be added to.
// docs/guide/deployment.md defines the format, and python/bevops/onnx/nodes.py writes it.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "bevops/call.h"

namespace bevops::ort {

inline constexpr const char* kDomain = "bevops";
inline constexpr int64_t kDomainVersion = 1;

class Node {
 public:
  // From the node's attributes of these names.
  Node(std::string_view op, std::string_view inputs, std::string_view options);

  const Schema& schema() const { return schema_of(*op_); }
  size_t input_count() const { return inputs_.size(); }
  std::string_view input_name(size_t index) const { return inputs_[index].name; }

  // `given` holds the node's inputs, whose live options are read now.
  Call call(std::span<const ArrayView> given) const;

 private:
  struct NodeInput {
    std::string_view name;
    int array = -1;  // its place among the schema's inputs, unless it is an option
    const Attribute* option = nullptr;
  };

  NodeInput input_named(std::string_view name) const;

  const Operator* op_;
  std::vector<NodeInput> inputs_;
  AnyOptions options_;
};

}  // namespace bevops::ort

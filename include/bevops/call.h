// A call in steps, for programs that manage their own memory or want to look before they run:
//
//   const Call call = grid_sample_call(input, grid);   // checks arguments, infers outputs
//   const auto plan = call.plan(platform);             // tiles, task split, workspace
//   call.run(*plan, outputs, context);
//
// Only the last step reads data. A plan serves every call with the same specs and options.
#pragma once

#include <any>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "bevops/array.h"
#include "bevops/context.h"
#include "bevops/plan.h"
#include "bevops/platform.h"
#include "bevops/schema.h"

namespace bevops {

struct Operator;

std::span<const Operator* const> operators();
const Operator& find_operator(std::string_view name);
const Schema& schema_of(const Operator& op);

class Call {
 public:
  using Inputs = std::vector<std::optional<ArrayView>>;

  // `inputs` are in the schema's order, and `options` holds the operator's options struct.
  Call(const Operator& op, Inputs inputs, std::any options);

  const Operator& op() const { return *op_; }
  const Schema& schema() const { return schema_of(*op_); }
  Device device() const { return device_; }
  const Inputs& inputs() const { return inputs_; }
  const ArrayView& input(int index) const { return inputs_[index].value(); }
  // A size that depends on the data is kUnknownSize.
  const std::vector<ArraySpec>& outputs() const { return outputs_; }
  bool has_data_dependent_output() const;
  template <class Options>
  const Options& options() const {
    return std::any_cast<const Options&>(options_);
  }

  std::unique_ptr<const Plan> plan(const Platform& platform) const;
  // For the call's device, and on CPU for the context's executor.
  std::unique_ptr<const Plan> plan(const Context& context = {}) const;

  // Fills `outputs`, which must match outputs() and overlap nothing else, and returns them.
  // If none are given, the context's allocator provides them.
  std::vector<Array> run(const Plan& plan, std::vector<Array> outputs = {},
                         const Context& context = {}) const;
  std::vector<Array> run(const Context& context = {}) const {
    return run(*plan(context), {}, context);
  }

 private:
  uint64_t fingerprint() const;

  const Operator* op_;
  Inputs inputs_;
  std::any options_;
  Device device_;
  std::vector<ArraySpec> outputs_;
};

}  // namespace bevops

// A call in steps, for programs that manage their own memory or want to look before they run:
//
//   const Call call = grid_sample_call(input, grid);   // checks arguments, infers outputs
//   const auto plan = call.plan(platform);             // tiles, task split, workspace
//   call.run(*plan, outputs, context);
//
// Only the last step reads data. A plan serves the call that it was made for, and any smaller one.
// With outputs and workspace lent, neither making a Call nor running it allocates on the CPU.
#pragma once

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
  using Inputs = PerArray<std::optional<ArrayView>>;

  // `inputs` are in the schema's order, and `options` holds the operator's options struct.
  Call(const Operator& op, const Inputs& inputs, const AnyOptions& options);

  const Operator& op() const { return *op_; }
  const Schema& schema() const { return schema_of(*op_); }
  Device device() const { return device_; }
  const Inputs& inputs() const { return inputs_; }
  const ArrayView& input(int index) const { return inputs_[index].value(); }
  // A size that depends on the data is kUnknownSize.
  const PerArray<ArraySpec>& outputs() const { return outputs_; }
  bool has_data_dependent_output() const;
  const AnyOptions& any_options() const { return options_; }
  template <class Options>
  const Options& options() const {
    return options_.as<Options>();
  }

  std::unique_ptr<const Plan> plan(const Platform& platform) const;
  // For the call's device, and on CPU for the context's executor.
  std::unique_ptr<const Plan> plan(const Context& context = {}) const;

  // Fills `outputs` and returns them. They overlap nothing else, and match outputs() or those of
  // the plan's own call. One whose size depends on the data is any dense array with room enough.
  // Each result is dense, and begins where its array does.
  // If none are given, the context's allocator provides them.
  Arrays run(const Plan& plan, Arrays outputs = {}, const Context& context = {}) const;
  // These make their own plan.
  Arrays run(Arrays outputs, const Context& context) const;
  Arrays run(const Context& context = {}) const { return run(Arrays(), context); }

 private:
  const Operator* op_;
  Inputs inputs_;
  AnyOptions options_;
  Device device_;
  PerArray<ArraySpec> outputs_;
};

}  // namespace bevops

// What a bevops_call holds: an operator's arguments, set by name, and its last results.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bevops/c_api.h"
#include "bevops/call.h"
#include "core/schema/attributes.h"

namespace bevops {

class CallbackExecutor final : public Executor {
 public:
  void set(int threads, bevops_executor executor, void* user);
  int threads() const override { return pool_.threads(); }
  void run(int workers, const std::function<void(int)>& work) override;

 private:
  PoolExecutor pool_{default_executor().threads()};
  bevops_executor executor_ = nullptr;
  void* user_ = nullptr;
};

class KeptCall {
 public:
  explicit KeptCall(const Operator& op);

  const Schema& schema() const { return schema_of(op_); }
  const std::string& schema_text() const { return schema_text_; }

  void set_input(std::string_view name, const bevops_tensor* tensor);
  void set_option(std::string_view name, const Given& value);
  void set_output(std::string_view name, const bevops_tensor* tensor);
  void set_workspace(std::span<std::byte> workspace) { context_.workspace = workspace; }
  void set_stream(void* stream) { context_.stream = stream; }
  CallbackExecutor& executor() { return executor_; }

  const Plan& plan();
  void run();
  bevops_tensor output(std::string_view name) const;

 private:
  Call checked_call() const;
  Arrays lent_outputs() const;

  const Operator& op_;
  std::string schema_text_;
  Call::Inputs inputs_;
  AnyOptions options_;
  std::vector<std::string_view> unset_options_;  // of those with no default
  PerArray<std::optional<Array>> lent_;
  CallbackExecutor executor_;
  Context context_{.executor = &executor_};
  std::unique_ptr<const Plan> plan_;
  Arrays results_;
};

}  // namespace bevops

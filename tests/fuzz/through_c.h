// Makes a drawn call through the C API.
#pragma once

#include <memory>
#include <span>

#include "bevops/c_api.h"
#include "calls.h"

namespace bevops::fuzz {

// Each step returns its first failure.
class CallInC {
 public:
  explicit CallInC(const Schema& schema);

  bevops_status plan(const Arguments& arguments, int threads, size_t& workspace_bytes) const;
  bevops_status run(const Arrays& outputs, std::span<std::byte> workspace) const;
  ArrayView output(size_t index) const;

 private:
  bevops_status set_option(int index, const AnyOptions& options) const;

  const Schema& schema_;
  std::unique_ptr<bevops_call, void (*)(bevops_call*)> call_{nullptr, bevops_call_destroy};
};

}  // namespace bevops::fuzz

#include "abi.h"

namespace bevops::libtorch {

void* require_symbol(const char* name) {
  if (void* const symbol = find_symbol(name)) return symbol;
  // Every release that has AOTInductor has this one.
  if (find_symbol("aoti_torch_get_sizes") == nullptr) {
    fail_as(Error::Kind::kDevice, "libtorch",
            "the process must have loaded libtorch_cpu.so of PyTorch 2.10 or later, and has not");
  }
  fail_as(Error::Kind::kDevice, "libtorch",
          "PyTorch must be 2.10 or later, got an older one that lacks ", name);
}

void check_status(int32_t status, const char* function) {
  if (status == 0) return;
  // Before 2.13, libtorch logs the reason and does not keep it.
  const auto reason = reinterpret_cast<const char* (*)()>(
      find_symbol("torch_exception_get_what_without_backtrace"));
  throw Error(Error::Kind::kDevice,
              concat(function, " failed: ", reason ? reason() : "see libtorch's log"));
}

const Abi& abi() {
  static const Abi functions;
  return functions;
}

}  // namespace bevops::libtorch

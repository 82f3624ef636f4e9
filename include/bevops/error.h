// The one exception type that bevops throws.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace bevops {

// The message names the operator, the argument, what was expected and what came.
// An error of kind kValue or kType is thrown before any output is written.
class Error : public std::runtime_error {
 public:
  enum class Kind : uint8_t {
    kValue,   // a bad shape, option, offset or device
    kType,    // a bad element type
    kMemory,  // a result or workspace too large to allocate
    kDevice,  // CUDA failed, or is not part of this build
  };

  Error(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

}  // namespace bevops

#pragma once

#include <cfenv>

namespace bevops {

// Rounds to nearest and keeps subnormals on this thread while it lives. A program, or a library
// built with -ffast-math, may have chosen otherwise, and for some threads but not others.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() {
    std::fegetenv(&before_);
    std::fesetenv(FE_DFL_ENV);  // NOLINT(performance-no-int-to-ptr)
  }
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;
  ~DefaultFloatEnvironment() { std::fesetenv(&before_); }

 private:
  std::fenv_t before_{};
};

}  // namespace bevops

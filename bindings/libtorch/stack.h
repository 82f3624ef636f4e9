// The words that libtorch hands to a kernel.
#pragma once

#include <span>
#include <string>

#include "abi.h"
#include "core/schema/attributes.h"
#include "signature.h"

namespace bevops::libtorch {

// A kernel must free its arguments, even if it fails. This does so when it goes.
class Stack {
 public:
  Stack(std::span<const Parameter> parameters, const Word* words)
      : parameters_(parameters), words_(words) {}
  Stack(const Stack&) = delete;
  Stack& operator=(const Stack&) = delete;
  ~Stack();

  // Null for None, and for an undefined tensor, which C++ callers pass for it.
  Tensor* tensor(size_t position) const;
  // A tensor gives its one number.
  Given value(size_t position) const;
  // That value, for an error.
  std::string spell(size_t position) const;

 private:
  // An optional's word points at its value's, or is null for None.
  const Word* held(size_t position) const;

  std::span<const Parameter> parameters_;
  const Word* words_;
};

}  // namespace bevops::libtorch

#include "ops/registry.h"

#include <algorithm>
#include <array>

#include "core/fail.h"

namespace bevops {

std::span<const Operator* const> operators() {
  static const std::array all = {
#define BEVOPS_OPERATOR(name) &name##_operator(),
#include "ops/operators.inc"
#undef BEVOPS_OPERATOR
  };
  return all;
}

const Operator& find_operator(std::string_view name) {
  const auto name_of = [](const Operator* op) { return op->schema.name; };
  const auto found = std::ranges::find(operators(), name, name_of);
  if (found == operators().end()) {
    fail("bevops", "operator must be one of ", join(operators(), ", ", name_of), ", got ", name);
  }
  return **found;
}

}  // namespace bevops

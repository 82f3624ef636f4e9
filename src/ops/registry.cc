#include "ops/registry.h"

#include <algorithm>
#include <array>

#include "core/fail.h"

namespace bevops {

std::span<const Operator* const> operators() {
#define BEVOPS_ADDRESS(name) &name##_operator(),
  static const std::array all = {BEVOPS_OPERATORS(BEVOPS_ADDRESS)};
#undef BEVOPS_ADDRESS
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

// Reads and checks attributes, alike for every binding.
#pragma once

#include <functional>
#include <string>
#include <variant>

#include "bevops/schema.h"

namespace bevops {

// A value as a binding's language has it. monostate is its none.
struct Unreadable {};
using Given = std::variant<std::monostate, int64_t, double, std::string_view, Dims, Unreadable>;

// `spell` gives the value as its caller wrote it, for an error.
void set_attribute(const Schema& schema, const Attribute& attribute, const Given& given,
                   const std::function<std::string()>& spell, AnyOptions& options);

// Asks for the same bits on every run, if the operator has a way that gives others.
void require_determinism(const Schema& schema, AnyOptions& options);

void check_attributes(const Schema& schema, const AnyOptions& options);
const Attribute* find_attribute(const Schema& schema, std::string_view name);

}  // namespace bevops

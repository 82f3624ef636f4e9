// Builds and throws error messages.
#pragma once

#include <new>
#include <sstream>
#include <string>
#include <string_view>

#include "bevops/error.h"

namespace bevops {

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

template <class Items, class ToText>
std::string join(const Items& items, std::string_view separator, ToText to_text) {
  std::ostringstream text;
  std::string_view before;
  for (const auto& item : items) {
    text << before << to_text(item);
    before = separator;
  }
  return text.str();
}

template <class... Parts>
[[noreturn, gnu::cold]] void fail_as(Error::Kind kind, std::string_view op, const Parts&... parts) {
  throw Error(kind, concat(op, ": ", parts...));
}

template <class... Parts>
[[noreturn]] void fail(std::string_view op, const Parts&... parts) {
  fail_as(Error::Kind::kValue, op, parts...);
}

// Sizes overflow and allocations fail in code that does not know whose they are.
template <class Step>
auto naming_operator(std::string_view op, Step step) {
  try {
    return step();
  } catch (const Error& error) {
    if (std::string_view(error.what()).starts_with(op)) throw;
    fail_as(error.kind(), op, error.what());
  } catch (const std::bad_alloc&) {
    fail_as(Error::Kind::kMemory, op, "out of memory");
  }
}

}  // namespace bevops

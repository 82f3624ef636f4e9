// Works out a Size. It is written over an algebra, so that PyTorch's symbolic sizes take the same
// rules as plain integers. An algebra has a `Value` type and the functions of IntegerSizes.
#pragma once

#include <string>

#include "bevops/schema.h"
#include "core/arithmetic.h"

namespace bevops {

struct IntegerSizes {
  using Value = int64_t;

  static Value constant(int64_t value) { return value; }
  // An integer attribute, or an element of a list. A symbolic algebra may have a symbol for it.
  static Value attribute(const Size& /*size*/, int64_t value) { return value; }
  static Value unknown() { return kUnknownSize; }
  static Value sum(Value a, Value b) { return checked_sum(a, b); }
  static Value difference(Value a, Value b) { return checked_sum(a, checked_product(b, -1)); }
  static Value product(Value a, Value b) { return checked_product(a, b); }
  // Divisors are attributes with a minimum of 1.
  static Value quotient(Value a, Value b) { return (a / b) - (a % b < 0 ? 1 : 0); }
  static Value rounded_up(Value size, Value multiple) { return round_up(size, multiple); }
  // A symbolic algebra may record these two as requirements, where is_one only asks.
  static bool must_equal(Value a, Value b) { return a == b; }
  static bool must_not_be_negative(Value value) { return value >= 0; }
  static bool is_one(Value value) { return value == 1; }
  static std::string text(Value value) { return std::to_string(value); }
};

// `names` has value_of(size) for the sizes with a name, is_known(name), and choice_of(attribute).
template <class Algebra, class Names>
typename Algebra::Value evaluate(const Size& size, const Algebra& algebra, Names& names) {
  using Kind = Size::Kind;
  const auto operand = [&](size_t i) { return evaluate(size.operands[i], algebra, names); };
  switch (size.kind) {
    case Kind::kConstant: return algebra.constant(size.value);
    case Kind::kChosen: return operand(names.choice_of(size.name));
    case Kind::kFirstKnown: return operand(names.is_known(size.operands[0].name) ? 0 : 1);
    case Kind::kSum: return algebra.sum(operand(0), operand(1));
    case Kind::kDifference: return algebra.difference(operand(0), operand(1));
    case Kind::kProduct: return algebra.product(operand(0), operand(1));
    case Kind::kQuotient: return algebra.quotient(operand(0), operand(1));
    case Kind::kRoundedUp: return algebra.rounded_up(operand(0), operand(1));
    default: return names.value_of(size);
  }
}

// The sizes of a shape under these options, with that alternative of those that differ in rank.
const std::vector<Size>& active_sizes(const Schema& schema, const Shape& shape,
                                      const AnyOptions& options, size_t rank_choice);

// Whether the name occurs anywhere in it.
bool mentions(const Size& size, std::string_view name);
bool mentions(const Shape& shape, std::string_view name);

}  // namespace bevops

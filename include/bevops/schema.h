// An operator's declaration. Argument checks, output shapes and types, error messages and the
// PyTorch registration are all derived from it.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "bevops/any_options.h"
#include "bevops/array.h"

namespace bevops {

// The length of one axis, as an expression.
struct Size {
  enum class Kind : uint8_t {
    kConstant,
    kNamed,          // an integer attribute, or else what the first input to use the name has
    kElement,        // number `value` of the list attribute `name`
    kProductOfList,  // of the numbers of the list attribute `name`
    kDataDependent,  // known only once the operator has run; the same wherever `name` recurs
    kChosen,         // operands[i], where the attribute `name` has its i-th choice
    kFirstKnown,     // a name if a given input has it, or else the second operand
    // Of two operands. A quotient is rounded down.
    kSum,
    kDifference,
    kProduct,
    kQuotient,
    kRoundedUp,  // to a multiple of the second
  };

  Size(int constant) : kind(Kind::kConstant), value(constant) {}
  Size(const char* name) : kind(Kind::kNamed), name(name) {}
  Size(Kind kind, std::string_view name, std::vector<Size> operands = {}, int64_t value = 0)
      : kind(kind), name(name), value(value), operands(std::move(operands)) {}

  Kind kind;
  std::string_view name;
  int64_t value = 0;
  std::vector<Size> operands;
};

// What inference gives for a data-dependent size.
inline constexpr int64_t kUnknownSize = -1;

// A list of sizes, or a choice between shapes.
struct Shape {
  enum class Kind : uint8_t {
    kSizes,
    kByFlag,  // alternatives[1] while the attribute `flag` is set, and else alternatives[0]
    kByRank,  // The first input with such a shape chooses by its rank, for the whole schema.
  };

  Shape(std::initializer_list<Size> sizes) : sizes(sizes) {}

  Kind kind = Kind::kSizes;
  std::vector<Size> sizes;
  std::string_view flag;
  std::vector<Shape> alternatives;
};

struct Input {
  std::string_view name;
  Shape shape;
  std::vector<DType> types;
  bool optional = false;
  bool metadata = false;  // small, and so allowed on the CPU beside CUDA data
  bool differentiable = false;
  bool narrowed = false;  // by autocast, as the operands of a matrix product are
};

struct OutputType {
  enum class Kind : uint8_t {
    kFixed,
    kOfInput,      // that of the input `name`
    kWidestFloat,  // float64 if any input is, else float32
    kByChoice,     // named by the attribute `name`
  };
  Kind kind = Kind::kFixed;
  std::string_view name;
  DType fixed = DType::kInt64;
};

struct Output {
  std::string_view name;
  Shape shape;
  OutputType type;
  std::string_view memory_format_of;  // channels-last if this input is; else row-major
  // In a backward operator: the input whose gradient this is, and the flag that asks for it.
  std::string_view gradient_of;
  std::string_view wanted_by;
};

// A field of the operator's options struct, by name.
struct Attribute {
  enum class Kind : uint8_t { kFlag, kInteger, kReal, kChoice, kIntegers };
  // A choice is held as its index in `choices`; monostate is an empty optional.
  using Value = std::variant<std::monostate, bool, int64_t, double, Dims>;

  std::string_view name;
  Kind kind = Kind::kFlag;
  std::vector<std::string_view> choices;
  int length = 0;  // of a list of integers, where one number stands for all; 0 for any
  double minimum = -std::numeric_limits<double>::infinity();
  double maximum = std::numeric_limits<double>::infinity();
  bool optional = false;
  bool required = false;  // it has no default
  std::function<Value(const AnyOptions& options)> get;
  std::function<void(AnyOptions& options, const Value&)> set;
};

struct Schema {
  std::string_view name;
  std::vector<Input> inputs;
  std::vector<Attribute> attributes;
  std::vector<Output> outputs;
  AnyOptions default_options;
};

std::string to_string(const Size& size);
std::string to_string(const std::vector<Size>& sizes);
std::string to_string(const Shape& shape);
std::string to_string(const OutputType& type);
std::string to_string(const Schema& schema);

}  // namespace bevops

// An operator's declaration. Argument checks, output shapes and types, error messages and the
// PyTorch registration are all derived from it.
#pragma once

#include <any>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "bevops/array.h"

namespace bevops {

// The length of one axis. A name is an integer attribute, or else the first input to use it
// gives it its value.
struct Size {
  enum class Kind : uint8_t {
    kConstant,
    kNamed,
    kProduct,        // name * other
    kRoundedUp,      // name, rounded up to a multiple of other
    kByChoice,       // values[i], where the attribute `name` has its i-th choice
    kDataDependent,  // known only once the operator has run; the same wherever `name` recurs
    kOneMore,        // name + 1
    kEither,         // name, or other if no input that was given has that name
  };

  Size(int constant) : kind(Kind::kConstant), values{constant} {}
  Size(const char* name) : kind(Kind::kNamed), name(name) {}
  Size(Kind kind, std::string_view name, std::string_view other, std::vector<int64_t> values)
      : kind(kind), name(name), other(other), values(std::move(values)) {}

  Kind kind;
  std::string_view name;
  std::string_view other;
  std::vector<int64_t> values;
};

// What inference gives for a data-dependent size.
inline constexpr int64_t kUnknownSize = -1;

struct Shape {
  Shape(std::initializer_list<Size> sizes) : sizes(sizes) {}

  std::vector<Size> sizes;
  // While the attribute `flag` equals `flag_value`, the shape is `flagged_sizes` instead.
  std::string_view flag;
  bool flag_value = true;
  std::vector<Size> flagged_sizes;
};

struct Input {
  std::string_view name;
  Shape shape;
  std::vector<DType> types;
  bool optional = false;
  bool metadata = false;  // small, and so allowed on the CPU beside CUDA data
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
};

// A field of the operator's options struct, by name.
struct Attribute {
  enum class Kind : uint8_t { kFlag, kInteger, kReal, kChoice };
  // A choice is held as its index in `choices`; monostate is an empty optional.
  using Value = std::variant<std::monostate, bool, int64_t, double>;

  std::string_view name;
  Kind kind = Kind::kFlag;
  std::vector<std::string_view> choices;
  double minimum = -std::numeric_limits<double>::infinity();
  double maximum = std::numeric_limits<double>::infinity();
  bool optional = false;
  bool required = false;  // it has no default
  std::function<Value(const std::any& options)> get;
  std::function<void(std::any& options, const Value&)> set;
};

struct Schema {
  std::string_view name;
  std::vector<Input> inputs;
  std::vector<Attribute> attributes;
  std::vector<Output> outputs;
  std::any default_options;
};

std::string to_string(const Size& size);
std::string to_string(const std::vector<Size>& sizes);
std::string to_string(const Shape& shape);
std::string to_string(const OutputType& type);
std::string to_string(const Schema& schema);

}  // namespace bevops

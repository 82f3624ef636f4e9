// Checks arguments against a schema and gives the outputs' shapes and types, with no data.
//
// It is written over an algebra of sizes, so that PyTorch's symbolic sizes take the same rules as
// plain integers. An algebra has a `Value` type and the functions of IntegerSizes.
#pragma once

#include <any>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "bevops/schema.h"
#include "core/arithmetic.h"
#include "core/dispatch.h"
#include "core/fail.h"

namespace bevops {

struct IntegerSizes {
  using Value = int64_t;

  static Value constant(int64_t value) { return value; }
  // An integer attribute that serves as a size. A symbolic algebra may have a symbol for it.
  static Value attribute(std::string_view /*name*/, int64_t value) { return value; }
  static Value unknown() { return kUnknownSize; }
  static Value sum(Value a, Value b) { return checked_sum(a, b); }
  static Value product(Value a, Value b) { return checked_product(a, b); }
  static Value rounded_up(Value size, Value multiple) { return round_up(size, multiple); }
  // A symbolic algebra may record this as a requirement, where is_one only asks.
  static bool must_equal(Value a, Value b) { return a == b; }
  static bool is_one(Value value) { return value == 1; }
  static std::string text(Value value) { return std::to_string(value); }
};

template <class Value>
struct InferredOutput {
  DType dtype = DType::kFloat32;
  PerAxis<Value> shape;
  bool channels_last = false;
};

void check_attributes(const Schema& schema, const std::any& options);
void check_type(const Schema& schema, const Input& input, DType dtype);
// For an output whose size only an optional input has.
[[noreturn]] void fail_to_bind(const Schema& schema, std::string_view size);
const Attribute* find_attribute(const Schema& schema, std::string_view name);
const std::vector<Size>& active_sizes(const Schema& schema, const Shape& shape,
                                      const std::any& options);

// An Operand has a dtype, and a shape and strides of the algebra's values.
template <class Algebra, class Operand>
class Inference {
 public:
  using Value = typename Algebra::Value;

  Inference(const Schema& schema, const std::vector<std::optional<Operand>>& operands,
            const std::any& options, Algebra algebra = {})
      : schema_(schema), operands_(operands), options_(options), algebra_(std::move(algebra)) {
    check_attributes(schema, options);
    if (operands.size() != schema.inputs.size()) {
      fail(schema.name, "expected ", schema.inputs.size(), " inputs, got ", operands.size());
    }
    bound_.reserve(kUsualNames);
    // All names are bound first, since an input's size may be a product of later inputs' sizes.
    for_each_input([this](const Input& input, const Operand& operand) { bind(input, operand); });
    for_each_input([this](const Input& input, const Operand& operand) { check(input, operand); });
  }

  // A data-dependent size is bound by the first output that has it, so that later ones share it.
  InferredOutput<Value> infer(const Output& output) {
    InferredOutput<Value> result{.dtype = resolve(output.type)};
    for (const Size& size : sizes(output.shape)) {
      if (size.kind == Size::Kind::kDataDependent && find_bound(size.name) == nullptr)
        bound_.push_back({size.name, algebra_.unknown(), {}});
      result.shape.push_back(evaluate(size));
    }
    result.channels_last = !output.memory_format_of.empty() && result.shape.size() == 4 &&
                           is_channels_last(operand_named(output.memory_format_of));
    return result;
  }

 private:
  static constexpr size_t kUsualNames = 12;

  template <class Visit>
  void for_each_input(Visit visit) const {
    for (size_t i = 0; i < operands_.size(); ++i) {
      const Input& input = schema_.inputs[i];
      if (const auto& operand = operands_[i]) {
        visit(input, *operand);
      } else if (!input.optional) {
        fail_as(Error::Kind::kType, schema_.name, input.name, " must be an array, got none");
      }
    }
  }

  const std::vector<Size>& sizes(const Shape& shape) const {
    return active_sizes(schema_, shape, options_);
  }

  void bind(const Input& input, const Operand& operand) {
    check_type(schema_, input, operand.dtype);
    const std::vector<Size>& declared = sizes(input.shape);
    if (std::cmp_not_equal(declared.size(), operand.shape.size())) reject(input, operand, "");
    for (int axis = 0; axis < operand.shape.size(); ++axis) {
      const Size& size = declared[axis];
      if (size.kind == Size::Kind::kNamed && find_bound(size.name) == nullptr &&
          find_attribute(schema_, size.name) == nullptr) {
        bound_.push_back({size.name, operand.shape[axis], input.name});
      } else if (size.kind == Size::Kind::kOneMore && find_bound(size.name) == nullptr) {
        bound_.push_back(
            {size.name, algebra_.sum(operand.shape[axis], algebra_.constant(-1)), input.name});
      }
    }
  }

  void check(const Input& input, const Operand& operand) const {
    const std::vector<Size>& declared = sizes(input.shape);
    for (int axis = 0; axis < operand.shape.size(); ++axis) {
      const Size& size = declared[axis];
      const Value expected = evaluate(size);
      if (algebra_.must_equal(operand.shape[axis], expected)) continue;
      if (size.kind == Size::Kind::kConstant) reject(input, operand, "");
      const Binding* binding = size.kind == Size::Kind::kNamed ? find_bound(size.name) : nullptr;
      const std::string source = binding != nullptr ? concat(" as in ", binding->input) : "";
      reject(input, operand,
             concat(" with ", to_string(size), " = ", algebra_.text(expected), source));
    }
  }

  [[noreturn]] void reject(const Input& input, const Operand& operand,
                           const std::string& detail) const {
    const auto text = [this](const Value& size) { return algebra_.text(size); };
    fail(schema_.name, input.name, " must have shape ", to_string(sizes(input.shape)), detail,
         ", got [", join(operand.shape, ",", text), "]");
  }

  Value evaluate(const Size& size) const {
    switch (size.kind) {
      case Size::Kind::kConstant: return algebra_.constant(size.values[0]);
      case Size::Kind::kProduct: return algebra_.product(value_of(size.name), value_of(size.other));
      case Size::Kind::kRoundedUp:
        return algebra_.rounded_up(value_of(size.name), value_of(size.other));
      case Size::Kind::kByChoice: return algebra_.constant(size.values[integer(size.name)]);
      case Size::Kind::kOneMore: return algebra_.sum(value_of(size.name), algebra_.constant(1));
      case Size::Kind::kEither:
        return value_of(find_bound(size.name) != nullptr ? size.name : size.other);
      default: return value_of(size.name);
    }
  }

  DType resolve(const OutputType& type) const {
    switch (type.kind) {
      case OutputType::Kind::kFixed: return type.fixed;
      case OutputType::Kind::kOfInput: return operand_named(type.name).dtype;
      case OutputType::Kind::kByChoice:
        return dtype_named(find_attribute(schema_, type.name)->choices[integer(type.name)]).value();
      default:
        DType widest = DType::kFloat32;
        for_each_input([&](const Input&, const Operand& operand) {
          widest = real_type_for(widest, operand.dtype);
        });
        return widest;
    }
  }

  // Strides of axes of length 1 mean nothing, and compilers feel free to change them.
  bool is_channels_last(const Operand& image) const {
    return !algebra_.is_one(image.shape[1]) && algebra_.is_one(image.strides[1]) &&
           !(algebra_.is_one(image.shape[2]) && algebra_.is_one(image.shape[3]));
  }

  struct Binding {
    std::string_view name;
    Value value;
    std::string_view input;
  };

  const Binding* find_bound(std::string_view name) const {
    const auto found = std::ranges::find(bound_, name, &Binding::name);
    return found == bound_.end() ? nullptr : &*found;
  }

  Value value_of(std::string_view name) const {
    const Binding* binding = find_bound(name);
    if (binding != nullptr) return binding->value;
    if (find_attribute(schema_, name) == nullptr) fail_to_bind(schema_, name);
    return algebra_.attribute(name, integer(name));
  }

  int64_t integer(std::string_view attribute) const {
    return std::get<int64_t>(find_attribute(schema_, attribute)->get(options_));
  }

  const Operand& operand_named(std::string_view name) const {
    const auto found = std::ranges::find(schema_.inputs, name, &Input::name);
    return operands_[found - schema_.inputs.begin()].value();
  }

  const Schema& schema_;
  const std::vector<std::optional<Operand>>& operands_;
  const std::any& options_;
  Algebra algebra_;
  std::vector<Binding> bound_;
};

}  // namespace bevops

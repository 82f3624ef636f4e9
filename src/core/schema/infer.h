// Checks arguments against a schema and gives the outputs' shapes and types, with no data.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "bevops/schema.h"
#include "core/fail.h"
#include "core/schema/attributes.h"
#include "core/schema/sizes.h"
#include "core/views/dispatch.h"

namespace bevops {

template <class Value>
struct InferredOutput {
  DType dtype = DType::kFloat32;
  PerAxis<Value> shape;
  bool channels_last = false;
};

void check_type(const Schema& schema, const Input& input, DType dtype);
// For an output whose size only an optional input has.
[[noreturn]] void fail_to_bind(const Schema& schema, std::string_view size);

// An Operand has a dtype, and a shape and strides of the algebra's values.
template <class Algebra, class Operand>
class Inference {
 public:
  using Value = typename Algebra::Value;

  Inference(const Schema& schema, const PerArray<std::optional<Operand>>& operands,
            const AnyOptions& options, Algebra algebra = {})
      : schema_(schema), operands_(operands), options_(options), algebra_(std::move(algebra)) {
    check_attributes(schema, options);
    if (operands.size() != schema.inputs.size()) {
      fail(schema.name, "expected ", schema.inputs.size(), " inputs, got ", operands.size());
    }
    choose_rank();
    // All names are bound first, since an input's size may be a product of later inputs' sizes.
    for_each_input([this](const Input& input, const Operand& operand) { bind(input, operand); });
    for_each_input([this](const Input& input, const Operand& operand) { check(input, operand); });
  }

  // A data-dependent size is bound by the first output that has it, so that later ones share it.
  InferredOutput<Value> infer(const Output& output) {
    InferredOutput<Value> result{.dtype = resolve(output.type)};
    for (const Size& declared : sizes(output.shape)) {
      const bool is_chosen = declared.kind == Size::Kind::kChosen;
      const Size& size = is_chosen ? declared.operands[choice_of(declared.name)] : declared;
      if (size.kind == Size::Kind::kDataDependent && find_bound(size.name) == nullptr)
        bound_.push_back({size.name, algebra_.unknown(), {}});
      result.shape.push_back(evaluate(size, algebra_, *this));
      check_sign(output, size, result.shape[result.shape.size() - 1]);
    }
    result.channels_last = !output.memory_format_of.empty() && result.shape.size() >= 4 &&
                           is_channels_last(operand_named(output.memory_format_of));
    return result;
  }

  // What evaluate() asks.
  Value value_of(const Size& size) const {
    if (const Binding* binding = find_bound(size.name)) return binding->value;
    const Attribute* const attribute = find_attribute(schema_, size.name);
    if (attribute == nullptr) fail_to_bind(schema_, size.name);
    const Attribute::Value value = attribute->get(options_);
    if (size.kind == Size::Kind::kProductOfList)
      return product_of(size.name, std::get<Dims>(value));
    if (size.kind != Size::Kind::kElement)
      return algebra_.attribute(size, std::get<int64_t>(value));
    const Dims& list = std::get<Dims>(value);
    if (size.value >= list.size()) {
      fail(schema_.name, size.name, " must have at least ", size.value + 1, " numbers, got ",
           to_string(list));
    }
    return algebra_.attribute(size, list[static_cast<int>(size.value)]);
  }
  bool is_known(std::string_view name) const { return find_bound(name) != nullptr; }
  size_t choice_of(std::string_view attribute) const {
    return std::get<int64_t>(find_attribute(schema_, attribute)->get(options_));
  }

 private:
  static constexpr int kMostNames = 16;

  Value product_of(std::string_view name, const Dims& list) const {
    Value product = algebra_.constant(1);
    for (int i = 0; i < list.size(); ++i)
      product = algebra_.product(product,
                                 algebra_.attribute({Size::Kind::kElement, name, {}, i}, list[i]));
    return product;
  }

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
    return active_sizes(schema_, shape, options_, rank_choice_);
  }

  void choose_rank() {
    for (size_t i = 0; i < operands_.size(); ++i) {
      const Input& input = schema_.inputs[i];
      if (input.shape.kind != Shape::Kind::kByRank || !operands_[i]) continue;
      for (; rank_choice_ < input.shape.alternatives.size(); ++rank_choice_) {
        if (std::cmp_equal(sizes(input.shape).size(), operands_[i]->shape.size())) return;
      }
      reject(input, *operands_[i], to_string(input.shape));
    }
  }

  // A name takes its value from the first axis that is that name, or that name plus a constant.
  void bind(const Input& input, const Operand& operand) {
    check_type(schema_, input, operand.dtype);
    const std::vector<Size>& declared = sizes(input.shape);
    if (std::cmp_not_equal(declared.size(), operand.shape.size()))
      reject(input, operand, to_string(declared));
    for (int axis = 0; axis < operand.shape.size(); ++axis) {
      const Size& size = declared[axis];
      const bool is_shifted =
          size.kind == Size::Kind::kSum && size.operands[1].kind == Size::Kind::kConstant;
      const Size& named = is_shifted ? size.operands[0] : size;
      if (named.kind != Size::Kind::kNamed || is_known(named.name) ||
          find_attribute(schema_, named.name) != nullptr) {
        continue;
      }
      Value value = operand.shape[axis];
      if (is_shifted) value = algebra_.difference(value, algebra_.constant(size.operands[1].value));
      bound_.push_back({named.name, std::move(value), input.name});
    }
  }

  void check(const Input& input, const Operand& operand) const {
    const std::vector<Size>& declared = sizes(input.shape);
    for (int axis = 0; axis < operand.shape.size(); ++axis) {
      const Size& size = declared[axis];
      const Value expected = evaluate(size, algebra_, *this);
      if (algebra_.must_equal(operand.shape[axis], expected)) continue;
      if (size.kind == Size::Kind::kConstant) reject(input, operand, to_string(declared));
      const Binding* binding = size.kind == Size::Kind::kNamed ? find_bound(size.name) : nullptr;
      const std::string source = binding != nullptr ? concat(" as in ", binding->input) : "";
      reject(input, operand,
             concat(to_string(declared), " with ", to_string(size), " = ", algebra_.text(expected),
                    source));
    }
  }

  [[noreturn]] void reject(const Input& input, const Operand& operand,
                           const std::string& expected) const {
    const auto text = [this](const Value& size) { return algebra_.text(size); };
    fail(schema_.name, input.name, " must have shape ", expected, ", got [",
         join(operand.shape, ",", text), "]");
  }

  // As when a convolution's kernel is larger than its image.
  void check_sign(const Output& output, const Size& size, const Value& value) const {
    using Kind = Size::Kind;
    const bool may_fall =
        size.kind == Kind::kSum || size.kind == Kind::kDifference || size.kind == Kind::kQuotient;
    if (!may_fall || algebra_.must_not_be_negative(value)) return;
    fail(schema_.name, output.name, " must have no negative size, got ", to_string(size), " = ",
         algebra_.text(value));
  }

  DType resolve(const OutputType& type) const {
    switch (type.kind) {
      case OutputType::Kind::kFixed: return type.fixed;
      case OutputType::Kind::kOfInput: return operand_named(type.name).dtype;
      case OutputType::Kind::kByChoice:
        return dtype_named(find_attribute(schema_, type.name)->choices[choice_of(type.name)])
            .value();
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
    if (algebra_.is_one(image.shape[1]) || !algebra_.is_one(image.strides[1])) return false;
    for (int axis = 2; axis < image.shape.size(); ++axis) {
      if (!algebra_.is_one(image.shape[axis])) return true;
    }
    return false;
  }

  struct Binding {
    std::string_view name;
    Value value;
    std::string_view input;
  };

  const Binding* find_bound(std::string_view name) const {
    const auto* const found = std::ranges::find(bound_, name, &Binding::name);
    return found == bound_.end() ? nullptr : found;
  }

  const Operand& operand_named(std::string_view name) const {
    const auto found = std::ranges::find(schema_.inputs, name, &Input::name);
    return operands_[found - schema_.inputs.begin()].value();
  }

  const Schema& schema_;
  const PerArray<std::optional<Operand>>& operands_;
  const AnyOptions& options_;
  Algebra algebra_;
  size_t rank_choice_ = 0;
  InlineList<Binding, kMostNames> bound_;
};

}  // namespace bevops

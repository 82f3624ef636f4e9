#include "calls.h"

#include <cmath>
#include <limits>
#include <map>

#include "arrays.h"
#include "core/infer.h"

namespace bevops::fuzz {
namespace {

int64_t draw_huge(Dice& dice) {
  return dice.pick<int64_t>({INT32_MAX, int64_t{1} << 31, int64_t{1} << 32, int64_t{1} << 40,
                             int64_t{1} << 62, INT64_MAX});
}

Attribute::Value draw_value(Dice& dice, const Attribute& attribute, int64_t rarity) {
  const bool hostile = dice.one_in(rarity);
  switch (attribute.kind) {
    case Attribute::Kind::kFlag: return dice.one_in(2);
    case Attribute::Kind::kChoice:
      return dice.below(std::ssize(attribute.choices) + (hostile ? 1 : 0));
    case Attribute::Kind::kInteger:
      if (attribute.optional && dice.one_in(3)) return {};
      if (hostile) return dice.one_in(3) ? dice.pick<int64_t>({-1, INT64_MIN}) : draw_huge(dice);
      return static_cast<int64_t>(std::clamp(dice.pick({0.0, 1.0, 1.0, 2.0, 2.0, 3.0, 5.0, 17.0}),
                                             attribute.minimum, attribute.maximum));
    default:
      if (hostile)
        return dice.pick<double>(
            {NAN, HUGE_VAL, -HUGE_VAL, -1, 1e300, 1e38, 1e19, 1e-7, 1e-30, 1e-320, 0});
      // Ranges are given by two attributes, and are of no use unless they rise.
      if (attribute.name.contains("low")) return dice.pick({0.0, 0.0, -1.0, 0.25});
      if (attribute.name.contains("high")) return dice.pick({1.0, 1.0, 4.0, 30.0});
      return std::clamp(dice.pick({0.05, 0.25, 0.5, 0.5, 1.0, 3.0}), attribute.minimum,
                        attribute.maximum);
  }
}

// Gives each of a schema's names a size.
class Sizes {
 public:
  Sizes(Dice& dice, const Schema& schema, const std::any& options)
      : dice_(dice), schema_(schema), options_(options) {}

  Dims of(const Input& input) {
    Dims shape;
    for (const Size& size : active_sizes(schema_, input.shape, options_))
      shape.push_back(evaluate(size));
    return shape;
  }

  // Halves the largest, and returns whether there was one to halve.
  bool shrink(const Input& input) {
    int64_t* largest = nullptr;
    for (const Size& size : active_sizes(schema_, input.shape, options_)) {
      for (const std::string_view name : {size.name, size.other}) {
        const auto found = named_.find(name);
        if (found != named_.end() && found->second > (largest != nullptr ? *largest : 1))
          largest = &found->second;
      }
    }
    if (largest != nullptr) *largest = std::min<int64_t>(*largest / 2, 100);
    return largest != nullptr;
  }

 private:
  int64_t evaluate(const Size& size) {
    switch (size.kind) {
      case Size::Kind::kConstant: return size.values[0];
      case Size::Kind::kProduct:
        return std::min<int64_t>(value_of(size.name), INT32_MAX) *
               std::min<int64_t>(value_of(size.other), INT32_MAX);
      case Size::Kind::kByChoice: return size.values[value_of(size.name) % size.values.size()];
      case Size::Kind::kOneMore: return std::min(value_of(size.name), INT64_MAX - 1) + 1;
      default: return value_of(size.name);
    }
  }

  int64_t value_of(std::string_view name) {
    if (const Attribute* attribute = find_attribute(schema_, name)) {
      const Attribute::Value value = attribute->get(options_);
      return std::holds_alternative<int64_t>(value) ? std::max<int64_t>(std::get<int64_t>(value), 0)
                                                    : 0;
    }
    const auto [entry, is_new] = named_.try_emplace(name);
    if (is_new) entry->second = draw_size();
    return entry->second;
  }

  // A huge size survives only beside a 0, where no memory is needed for it.
  int64_t draw_size() {
    if (degenerate_ && dice_.one_in(2)) return dice_.one_in(2) ? 0 : draw_huge(dice_);
    return dice_.pick<int64_t>({1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 8, 16, 17, 33, 70, 300});
  }

  Dice& dice_;
  const Schema& schema_;
  const std::any& options_;
  bool degenerate_ = dice_.one_in(5);
  std::map<std::string_view, int64_t> named_;
};

double elements_in(const Dims& shape) {
  double product = 1;
  for (const int64_t size : shape) product *= static_cast<double>(size);
  return product;
}

void spoil(Dice& dice, ArraySpec& spec) {
  switch (dice.below(4)) {
    case 0: spec.dtype = static_cast<DType>(dice.below(kDTypeCount)); break;
    case 1: spec.shape.push_back(1); break;
    case 2: spec.shape[static_cast<int>(dice.below(spec.rank()))] = dice.below(4); break;
    default: spec.device = Device::cuda(0);
  }
}

}  // namespace

Arguments draw_arguments(Dice& dice, const Schema& schema, Device device) {
  Arguments arguments{.options = schema.default_options};
  for (const Attribute& attribute : schema.attributes) {
    if (!attribute.required && dice.one_in(3)) continue;
    attribute.set(arguments.options,
                  draw_value(dice, attribute, 2 + (4 * std::ssize(schema.attributes))));
  }

  Sizes sizes(dice, schema, arguments.options);
  const double budget = dice.one_in(50) ? 3000 : 200;
  std::vector<int64_t> plausible;
  for (const Input& input : schema.inputs) {
    while (elements_in(sizes.of(input)) > budget && sizes.shrink(input)) {
    }
  }
  for (const Input& input : schema.inputs) {
    const Dims shape = sizes.of(input);
    if (!input.metadata) plausible.push_back(std::min<int64_t>(shape[0], INT32_MAX));
  }

  const bool has_optionals = dice.one_in(2);
  for (const Input& input : schema.inputs) {
    if ((input.optional && (!has_optionals || dice.one_in(3))) || dice.one_in(300)) {
      arguments.inputs.emplace_back();
      continue;
    }
    ArraySpec spec;
    spec.dtype = dice.one_in(2) ? input.types.front() : dice.among(input.types);
    spec.shape = sizes.of(input);
    spec.device = input.metadata && dice.one_in(2) ? Device{} : device;
    if (dice.one_in(60)) spoil(dice, spec);
    // Attributes can ask for any size, and spoiling can remove a 0.
    if (elements_in(spec.shape) > 10 * budget) spec.shape = {1};
    for (int axis = 0; axis < spec.rank(); ++axis) spec.strides.push_back(1);
    arguments.inputs.emplace_back(
        arguments.memory.emplace_back(draw_array(dice, input.name, spec, plausible)));
  }
  return arguments;
}

void print(std::ostream& stream, const Schema& schema, const Arguments& arguments) {
  for (size_t i = 0; i < schema.inputs.size(); ++i) {
    const auto& input = arguments.inputs[i];
    if (!input) continue;
    stream << schema.inputs[i].name << ": " << name_of(input->dtype) << to_string(input->shape)
           << ", strides " << to_string(input->strides) << ", on " << to_string(input->device)
           << '\n';
  }
  for (const Attribute& attribute : schema.attributes) {
    std::visit(
        [&]<class T>(T value) {
          if constexpr (std::is_arithmetic_v<T>) stream << attribute.name << ": " << value << '\n';
        },
        attribute.get(arguments.options));
  }
}

}  // namespace bevops::fuzz

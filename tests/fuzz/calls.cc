#include "calls.h"

#include <array>
#include <cmath>
#include <limits>
#include <map>

#include "arrays.h"
#include "core/schema/infer.h"

namespace bevops::fuzz {
namespace {

int64_t draw_huge(Dice& dice) {
  return dice.pick<int64_t>({INT32_MAX, int64_t{1} << 31, int64_t{1} << 32, int64_t{1} << 40,
                             int64_t{1} << 62, INT64_MAX});
}

Attribute::Value draw_value(Dice& dice, const Attribute& attribute, int64_t rarity, int64_t axes) {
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
    case Attribute::Kind::kIntegers: {
      Attribute one = attribute;
      one.kind = Attribute::Kind::kInteger;
      Dims list;
      const int64_t usual = attribute.length == 0 ? axes : attribute.length;
      const int64_t length = hostile ? dice.below(5) : usual;
      while (list.size() < length)
        list.push_back(std::get<int64_t>(draw_value(dice, one, rarity * usual, axes)));
      return list;
    }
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

// Sizes stop short of overflowing, since it is the operator that must refuse them.
struct CappedSizes : IntegerSizes {
  static Value capped(Value value) { return std::min<Value>(value, INT32_MAX); }
  static Value sum(Value a, Value b) { return std::min(a, INT64_MAX - capped(b)) + capped(b); }
  static Value difference(Value a, Value b) { return std::max<Value>(a - b, 0); }
  static Value product(Value a, Value b) { return capped(a) * capped(b); }
  static Value quotient(Value a, Value b) { return a / std::max<Value>(b, 1); }
  static Value rounded_up(Value a, Value b) {
    return round_up(capped(a), std::max<Value>(capped(b), 1));
  }
};

// Gives each of a schema's names a size.
class Sizes {
 public:
  Sizes(Dice& dice, const Schema& schema, const AnyOptions& options, int64_t axes)
      : dice_(dice), schema_(schema), options_(options) {
    if (!dice.one_in(20)) named_["1+D"] = 1 + axes;
    if (schema.name.starts_with("deform_conv2d") && !dice.one_in(10)) fix_convolution();
    for (const Input& input : schema.inputs) {
      if (input.shape.kind == Shape::Kind::kByRank)
        rank_choice_ = dice.below(std::ssize(input.shape.alternatives));
    }
  }

  Dims of(const Input& input) {
    Dims shape;
    for (const Size& size : active_sizes(schema_, input.shape, options_, rank_choice_))
      shape.push_back(evaluate(size, CappedSizes(), *this));
    return shape;
  }

  // Halves the largest, and returns whether there was one to halve.
  bool shrink(const Input& input) {
    int64_t* largest = nullptr;
    for (auto& [name, size] : named_) {
      if (mentions(input.shape, name) && size > (largest != nullptr ? *largest : 1))
        largest = &size;
    }
    if (largest != nullptr) *largest = std::min<int64_t>(*largest / 2, 100);
    return largest != nullptr;
  }

  // What evaluate() asks.
  int64_t value_of(const Size& size) {
    if (const Attribute* attribute = find_attribute(schema_, size.name)) {
      const Attribute::Value value = attribute->get(options_);
      if (const auto* list = std::get_if<Dims>(&value); list && size.value < list->size())
        return std::max<int64_t>((*list)[static_cast<int>(size.value)], 0);
      const auto* const integer = std::get_if<int64_t>(&value);
      return integer != nullptr ? std::max<int64_t>(*integer, 0) : 0;
    }
    if (const auto fixed = fixed_.find(size.name); fixed != fixed_.end()) return fixed->second;
    const auto [entry, is_new] = named_.try_emplace(size.name);
    if (is_new) entry->second = draw_size();
    return entry->second;
  }
  static bool is_known(std::string_view /*name*/) { return true; }
  size_t choice_of(std::string_view name) const {
    const Attribute& attribute = *find_attribute(schema_, name);
    return std::get<int64_t>(attribute.get(options_)) % attribute.choices.size();
  }

 private:
  // Channels must divide into groups and offset groups, which seldom happens by chance.
  void fix_convolution() {
    const int64_t groups = 1 + dice_.below(2);
    const int64_t offset_groups = 1 + dice_.below(3);
    for (const char* side : {"Kh", "Kw"}) fixed_[side] = dice_.pick({1, 1, 2, 3});
    fixed_["Cg"] = offset_groups * dice_.pick({0, 1, 1, 1, 2, 3, 4, 8, 17});
    fixed_["C"] = groups * fixed_["Cg"];
    fixed_["Cout"] = groups * dice_.pick({0, 1, 1, 1, 2, 3, 4, 17});
    fixed_["F"] = 2 * offset_groups * fixed_["Kh"] * fixed_["Kw"];
  }

  // A huge size survives only beside a 0, where no memory is needed for it.
  int64_t draw_size() {
    if (degenerate_ && dice_.one_in(2)) return dice_.one_in(2) ? 0 : draw_huge(dice_);
    return dice_.pick<int64_t>({1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 8, 16, 17, 33, 70, 300});
  }

  Dice& dice_;
  const Schema& schema_;
  const AnyOptions& options_;
  bool degenerate_ = dice_.one_in(5);
  size_t rank_choice_ = 0;
  std::map<std::string_view, int64_t> named_;
  std::map<std::string_view, int64_t> fixed_;  // these never shrink
};

double elements_in(const Dims& shape) {
  double product = 1;
  for (const int64_t size : shape) product *= static_cast<double>(size);
  return product;
}

// The first input sets the device, so only a later one can be on the wrong one.
void spoil(Dice& dice, ArraySpec& spec, bool is_first) {
  switch (dice.below(is_first ? 3 : 4)) {
    case 0: spec.dtype = static_cast<DType>(dice.below(kDTypeCount)); break;
    case 1:
      if (spec.rank() < kMaxRank) spec.shape.push_back(1);
      break;
    case 2: spec.shape[static_cast<int>(dice.below(spec.rank()))] = dice.below(4); break;
    default: spec.device = Device::cuda(0);
  }
}

// Simulated threads are slow, and these operators' work is the product of many sizes.
bool must_stay_small(const Schema& schema, Device device) {
  return !device.is_cpu() &&
         std::ranges::any_of(std::array{"deform_conv2d", "roi_", "scatter", "segment"},
                             [&](const char* start) { return schema.name.starts_with(start); });
}

AnyOptions draw_options(Dice& dice, const Schema& schema, int64_t axes, bool small) {
  AnyOptions options = schema.default_options;
  for (Attribute attribute : schema.attributes) {
    if (!attribute.required && dice.one_in(3)) continue;
    if (small) attribute.maximum = std::min(attribute.maximum, 3.0);
    attribute.set(options,
                  draw_value(dice, attribute, 2 + (4 * std::ssize(schema.attributes)), axes));
  }
  return options;
}

void shrink_to(double budget, const Schema& schema, Sizes& sizes) {
  for (const Input& input : schema.inputs) {
    while (elements_in(sizes.of(input)) > budget && sizes.shrink(input)) {
    }
  }
}

}  // namespace

Arguments draw_arguments(Dice& dice, const Schema& schema, Device device) {
  const int64_t axes = 1 + dice.below(4);  // of a grid, whose lists have a number for each
  const bool small = must_stay_small(schema, device);
  Arguments arguments{.options = draw_options(dice, schema, axes, small)};

  Sizes sizes(dice, schema, arguments.options, axes);
  const double budget = (dice.one_in(50) ? 3000.0 : 200.0) / (small ? 2 : 1);
  shrink_to(budget, schema, sizes);
  std::vector<int64_t> plausible;
  for (const Input& input : schema.inputs) {
    const Dims shape = sizes.of(input);
    if (!input.metadata) plausible.push_back(std::min<int64_t>(shape[0], INT32_MAX));
  }
  // The indices of scatter are of its groups, and the boxes of roi_align begin with an image's.
  if (find_attribute(schema, "size") != nullptr)
    plausible.push_back(CappedSizes::capped(sizes.value_of("size")));
  const bool has_rois = schema.name.starts_with("roi_align") && !dice.one_in(8);

  const bool has_optionals = dice.one_in(2);
  for (const Input& input : schema.inputs) {
    if ((input.optional && (!has_optionals || dice.one_in(3))) || dice.one_in(300)) {
      arguments.inputs.push_back({});
      continue;
    }
    ArraySpec spec;
    spec.dtype = dice.one_in(2) ? input.types.front() : dice.among(input.types);
    spec.shape = sizes.of(input);
    spec.device = input.metadata && dice.one_in(2) ? Device{} : device;
    if (dice.one_in(60)) spoil(dice, spec, arguments.inputs.empty());
    // Attributes can ask for any size, and spoiling can remove a 0.
    if (elements_in(spec.shape) > 10 * budget) spec.shape = {1};
    for (int axis = 0; axis < spec.rank(); ++axis) spec.strides.push_back(1);
    const Array array = draw_array(dice, input.name, spec, plausible);
    if (has_rois && input.name == "boxes") put_indices_first(dice, array, sizes.value_of("N"));
    arguments.inputs.push_back(arguments.memory.emplace_back(array));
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
          if constexpr (std::is_same_v<T, Dims>)
            stream << attribute.name << ": " << to_string(value) << '\n';
        },
        attribute.get(arguments.options));
  }
}

}  // namespace bevops::fuzz

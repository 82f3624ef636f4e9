#include "node.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <ranges>
#include <string>

#include "core/fail.h"
#include "core/runtime/operator.h"
#include "core/schema/attributes.h"

namespace bevops::ort {
namespace {

using Kind = Attribute::Kind;

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (const auto part : std::views::split(text, separator)) {
    if (!part.empty()) parts.emplace_back(part.begin(), part.end());
  }
  return parts;
}

// Unlike strtod, this does not depend on the program's locale.
template <class Number>
Given read_number(std::string_view text) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? Given(number) : Given(Unreadable{});
}

Given read_list(std::string_view text) {
  Dims list;
  for (const std::string_view part : split(text, ',')) {
    const Given number = read_number<int64_t>(part);
    if (!std::holds_alternative<int64_t>(number) || list.size() == kMaxRank) return Unreadable{};
    list.push_back(std::get<int64_t>(number));
  }
  return list;
}

Given read_text(const Attribute& attribute, std::string_view text) {
  if (attribute.optional && text == "none") return {};
  switch (attribute.kind) {
    case Kind::kFlag:
      if (text != "true" && text != "false") return Unreadable{};
      return int64_t{text == "true" ? 1 : 0};
    case Kind::kInteger: return read_number<int64_t>(text);
    case Kind::kReal: return read_number<double>(text);
    case Kind::kIntegers: return read_list(text);
    default: return text;
  }
}

Given read_tensor(const ArrayView& tensor) {
  if (tensor.dtype == DType::kFloat64 && tensor.rank() == 0) return *tensor.as<double>();
  if (tensor.dtype != DType::kInt64) return Unreadable{};
  if (tensor.rank() == 0) return *tensor.as<int64_t>();
  if (tensor.rank() > 1 || tensor.shape[0] > kMaxRank) return Unreadable{};
  Dims list;
  for (int64_t i = 0; i < tensor.shape[0]; ++i) list.push_back(tensor.as<int64_t>()[i]);
  return list;
}

[[noreturn]] void fail_as_unknown(const Schema& schema, std::string_view what,
                                  std::string_view name) {
  fail(schema.name, "bevops ", version(), " has no ", what, " named ", name,
       ". A later release may have written this file.");
}

// `names` are those of a node's inputs and options.
void check_each_given_once(const Schema& schema, const std::vector<std::string_view>& names) {
  const auto check = [&](std::string_view name, bool required) {
    const auto count = std::ranges::count(names, name);
    if (count > 1 || (required && count == 0))
      fail(schema.name, name, " must be given once, got it ", count, " times");
  };
  for (const Input& input : schema.inputs) check(input.name, !input.optional);
  for (const Attribute& attribute : schema.attributes) check(attribute.name, attribute.required);
}

}  // namespace

Node::Node(std::string_view op, std::string_view inputs, std::string_view options)
    : op_(&find_operator(op)), options_(schema().default_options) {
  std::vector<std::string_view> names = split(inputs, ' ');
  for (const std::string_view name : names) inputs_.push_back(input_named(name));

  for (const std::string_view option : split(options, ' ')) {
    const std::string_view name = option.substr(0, option.find('='));
    const Attribute* attribute = find_attribute(schema(), name);
    if (attribute == nullptr) fail_as_unknown(schema(), "option", name);
    if (name == option) fail(op, name, " must have a value after =, got none");
    const std::string_view text = option.substr(name.size() + 1);
    const auto spell = [text] { return std::string(text); };
    set_attribute(schema(), *attribute, read_text(*attribute, text), spell, options_);
    names.push_back(name);
  }
  check_each_given_once(schema(), names);
}

Node::NodeInput Node::input_named(std::string_view name) const {
  if (const int place = position_of(schema(), name); place >= 0)
    return {.name = schema().inputs[place].name, .array = place};
  const Attribute* option = find_attribute(schema(), name);
  if (option == nullptr) fail_as_unknown(schema(), "input or option", name);
  return {.name = option->name, .option = option};
}

Call Node::call(std::span<const ArrayView> given) const {
  Call::Inputs arrays;
  for (size_t i = 0; i < schema().inputs.size(); ++i) arrays.push_back(std::nullopt);
  auto options = options_;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const ArrayView& tensor = given[i];
    if (inputs_[i].option == nullptr) {
      arrays[inputs_[i].array] = tensor;
      continue;
    }
    const auto spell = [&] { return concat(name_of(tensor.dtype), " ", to_string(tensor.shape)); };
    set_attribute(schema(), *inputs_[i].option, read_tensor(tensor), spell, options);
  }
  return {*op_, arrays, options};
}

}  // namespace bevops::ort

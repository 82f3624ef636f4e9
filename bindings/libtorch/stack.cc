#include "stack.h"

#include <bit>

namespace bevops::libtorch {
namespace {

using Type = Parameter::Type;

Given read_text(Text* text) {
  return std::string_view(abi().characters.get<const char*>(text),
                          abi().text_size.get<size_t>(text));
}

Given read_list(List* list) {
  const auto size = abi().list_size.get<size_t>(list);
  if (size > kMaxRank) return Unreadable{};
  Dims integers;
  for (size_t i = 0; i < size; ++i)
    integers.push_back(std::bit_cast<int64_t>(abi().list_item.get<Word>(list, i)));
  return integers;
}

Given read_number(Tensor* tensor) {
  if (tensor == nullptr) return {};
  if (abi().elements.get<int64_t>(tensor) != 1) return Unreadable{};
  return abi().only_number.get<double>(tensor);
}

}  // namespace

Stack::~Stack() {
  for (size_t i = 0; i < parameters_.size(); ++i) {
    const Word* const word = held(i);
    if (word == nullptr) continue;
    switch (parameters_[i].type) {
      case Type::kTensor: abi().delete_tensor.unchecked(std::bit_cast<Tensor*>(*word)); break;
      case Type::kText: abi().delete_text.unchecked(std::bit_cast<Text*>(*word)); break;
      case Type::kIntegers: abi().delete_list.unchecked(std::bit_cast<List*>(*word)); break;
      default: break;
    }
    if (parameters_[i].optional) abi().delete_optional.unchecked(std::bit_cast<Word*>(words_[i]));
  }
}

const Word* Stack::held(size_t position) const {
  const Word& word = words_[position];
  return parameters_[position].optional ? std::bit_cast<const Word*>(word) : &word;
}

Tensor* Stack::tensor(size_t position) const {
  const Word* const word = held(position);
  if (word == nullptr) return nullptr;
  auto* const tensor = std::bit_cast<Tensor*>(*word);
  return abi().is_defined.get<bool>(tensor) ? tensor : nullptr;
}

Given Stack::value(size_t position) const {
  const Word* const word = held(position);
  if (word == nullptr) return {};
  switch (parameters_[position].type) {
    case Type::kTensor: return read_number(tensor(position));
    case Type::kReal: return std::bit_cast<double>(*word);
    case Type::kText: return read_text(std::bit_cast<Text*>(*word));
    case Type::kIntegers: return read_list(std::bit_cast<List*>(*word));
    // A flag, or a SymInt, which a kernel of kAbiVersion gets as a plain integer.
    default: return std::bit_cast<int64_t>(*word);
  }
}

// The dispatcher has checked each type, so no other value can be refused.
std::string Stack::spell(size_t position) const {
  const Given given = value(position);
  if (const auto* text = std::get_if<std::string_view>(&given)) return concat("'", *text, "'");
  if (std::holds_alternative<std::monostate>(given)) return "None";
  if (parameters_[position].type == Type::kTensor)
    return concat("a tensor of ", abi().elements.get<int64_t>(tensor(position)), " elements");
  return concat("a list of ", abi().list_size.get<size_t>(std::bit_cast<List*>(*held(position))));
}

}  // namespace bevops::libtorch

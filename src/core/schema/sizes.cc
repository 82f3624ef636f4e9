#include "core/schema/sizes.h"

#include <algorithm>

#include "core/schema/attributes.h"

namespace bevops {

const std::vector<Size>& active_sizes(const Schema& schema, const Shape& shape,
                                      const AnyOptions& options, size_t rank_choice) {
  if (shape.kind == Shape::Kind::kSizes) return shape.sizes;
  size_t choice = rank_choice;
  if (shape.kind == Shape::Kind::kByFlag) {
    // An optional number counts as set when it is given.
    const Attribute::Value flag = find_attribute(schema, shape.flag)->get(options);
    choice = flag == Attribute::Value(false) || flag == Attribute::Value() ? 0 : 1;
  }
  return active_sizes(schema, shape.alternatives[choice], options, rank_choice);
}

bool mentions(const Size& size, std::string_view name) {
  const auto in_part = [name](const Size& part) { return mentions(part, name); };
  return size.name == name || std::ranges::any_of(size.operands, in_part);
}

bool mentions(const Shape& shape, std::string_view name) {
  const auto in_part = [name](const auto& part) { return mentions(part, name); };
  return std::ranges::any_of(shape.sizes, in_part) ||
         std::ranges::any_of(shape.alternatives, in_part);
}

}  // namespace bevops

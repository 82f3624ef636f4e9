#include "core/runtime/capacity.h"

#include <algorithm>
#include <functional>

#include "core/fail.h"

namespace bevops {
namespace {

bool is_within(const ArraySpec& given, const ArraySpec& largest) {
  return given.dtype == largest.dtype && given.device.kind == largest.device.kind &&
         std::ranges::equal(given.shape, largest.shape, std::less_equal());
}

bool is_within(const Attribute& attribute, const Attribute::Value& given,
               const Attribute::Value& largest) {
  if (attribute.kind != Attribute::Kind::kInteger || given.index() != largest.index()) return false;
  return std::get<int64_t>(given) <= std::get<int64_t>(largest);
}

std::string describe(const std::optional<ArrayView>& input) {
  if (!input) return "none";
  return concat(name_of(input->dtype), " ", to_string(input->shape), " on ",
                to_string(input->device));
}

}  // namespace

Fit fit_of(const Call& call, const Call& capacity) {
  const Schema& schema = call.schema();
  if (&call.op() != &capacity.op())
    fail(schema.name, "plan must be made for this operator, got one for ", capacity.schema().name);
  bool exact = true;
  for (size_t i = 0; i < schema.inputs.size(); ++i) {
    const auto& given = call.inputs()[i];
    const auto& largest = capacity.inputs()[i];
    if (!given && !largest) continue;
    if (!given || !largest || !is_within(*given, *largest)) {
      fail(schema.name, "plan must be made for ", schema.inputs[i].name, " of ", describe(given),
           " or larger, got one for ", describe(largest));
    }
    exact &= given->shape == largest->shape && given->strides == largest->strides;
  }
  for (const Attribute& attribute : schema.attributes) {
    const Attribute::Value given = attribute.get(call.any_options());
    const Attribute::Value largest = attribute.get(capacity.any_options());
    if (given == largest) continue;
    if (!is_within(attribute, given, largest))
      fail(schema.name, "plan must be made for this ", attribute.name, ", got one for another");
    exact = false;
  }
  return exact ? Fit::kExact : Fit::kWithin;
}

}  // namespace bevops

#include "bevops/array.h"

#include "core/arithmetic.h"
#include "core/fail.h"

namespace bevops {
namespace {

constexpr std::array<std::string_view, kDTypeCount> kTypeNames = {
    "float16", "bfloat16", "float32", "float64", "int32", "int64", "bool"};

}  // namespace

std::string_view name_of(DType dtype) { return kTypeNames.at(static_cast<size_t>(dtype)); }

std::optional<DType> dtype_named(std::string_view name) {
  const auto* found = std::ranges::find(kTypeNames, name);
  if (found == kTypeNames.end()) return std::nullopt;
  return static_cast<DType>(found - kTypeNames.begin());
}

Dims dense_strides(const Dims& shape, bool channels_last) {
  Dims strides = shape;
  int64_t step = 1;
  for (int position = shape.size() - 1; position >= 0; --position) {
    int axis = position;
    if (channels_last && position > 0) axis = position + 1 < shape.size() ? position + 1 : 1;
    strides[axis] = step;
    step = checked_product(step, std::max<int64_t>(shape[axis], 1));
  }
  return strides;
}

ArraySpec::ArraySpec(DType dtype, const Dims& shape, const Dims& strides, Device device)
    : dtype(dtype),
      shape(shape),
      strides(strides.empty() ? dense_strides(shape) : strides),
      device(device) {}

int64_t ArraySpec::elements() const {
  int64_t count = 1;
  for (const int64_t size : shape) {
    if (size < 0) {
      throw Error(
          Error::Kind::kValue,
          concat("the size of ", to_string(shape),
                 " depends on the data: lend an array of the largest size that you expect"));
    }
    count = checked_product(count, size);
  }
  return count;
}

int64_t ArraySpec::bytes() const { return checked_product(elements(), size_of(dtype)); }

std::string to_string(const Dims& dims) {
  return concat("[", join(dims, ",", std::identity{}), "]");
}

std::string to_string(Device device) {
  return device.is_cpu() ? "cpu" : concat("cuda:", device.index);
}

}  // namespace bevops

#include "support/tensor.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <numeric>

#include "core/views/dispatch.h"

namespace bevops::testing {
namespace {

struct HalfFormat {
  int fraction_bits;
  int bias;

  int least_exponent() const { return 1 - bias - fraction_bits; }
  int infinity() const { return ((2 * bias) + 1) << fraction_bits; }

  double decode(uint16_t bits) const {
    const int size = bits & 0x7FFF;
    const int binade = std::max((size >> fraction_bits) - 1, 0);
    double value = std::ldexp(size - (binade << fraction_bits), least_exponent() + binade);
    if (size >= infinity()) value = size == infinity() ? INFINITY : NAN;
    return bits == size ? value : -value;
  }

  uint16_t encode(double value) const {
    int size = infinity() + (std::isnan(value) ? 1 : 0);
    if (std::isfinite(value)) {
      const int binade = value == 0 ? 0 : std::max(std::ilogb(value) + bias - 1, 0);
      const auto steps =
          static_cast<int>(std::rint(std::ldexp(std::abs(value), -least_exponent() - binade)));
      size = std::min((binade << fraction_bits) + steps, infinity());
    }
    return static_cast<uint16_t>(size | (std::signbit(value) ? 0x8000 : 0));
  }
};

template <class T>
constexpr HalfFormat kFormat = std::is_same_v<T, Float16> ? HalfFormat{10, 15} : HalfFormat{7, 127};

template <class T>
double decode(T element) {
  if constexpr (sizeof(T) == 2) {
    return kFormat<T>.decode(element.bits);
  } else {
    return static_cast<double>(element);
  }
}

template <class T>
T encode(double value) {
  if constexpr (sizeof(T) == 2) {
    return {kFormat<T>.encode(value)};
  } else {
    return static_cast<T>(value);
  }
}

int64_t offset_of(const ArraySpec& spec, int64_t index) {
  int64_t offset = 0;
  for (int axis = spec.rank() - 1; axis >= 0; --axis) {
    offset += index % spec.shape[axis] * spec.strides[axis];
    index /= spec.shape[axis];
  }
  return offset;
}

}  // namespace

Tensor::Tensor(DType dtype, const Dims& shape, const std::function<double()>& next, Layout layout,
               Random& random, Device device)
    : view_(ArraySpec(dtype, shape, {}, device)) {
  std::vector<int> fastest_first(shape.size());
  std::iota(fastest_first.rbegin(), fastest_first.rend(), 0);
  if (layout == Layout::kChannelsLast && shape.size() > 1) {
    std::rotate(fastest_first.begin(), fastest_first.end() - 2, fastest_first.end() - 1);
  }
  const bool scrambled = layout == Layout::kScrambled;
  for (int i = 0; scrambled && i < shape.size(); ++i)
    std::swap(fastest_first[i], fastest_first[random.integer(0, i)]);

  int64_t span = 1;
  int64_t first = 0;
  for (const int axis : fastest_first) {
    const int64_t step = scrambled ? span + random.pick({0, 0, 1}) : span;
    const int64_t reach = step * std::max<int64_t>(shape[axis] - 1, 0);
    const bool backwards = scrambled && random.integer(0, 3) == 0;
    view_.strides[axis] = backwards ? -step : step;
    first += backwards ? reach : 0;
    span += reach;
  }
  const int64_t skipped = layout == Layout::kMisaligned ? 1 : 0;
  memory_.reset(std::malloc((skipped + span) * size_of(dtype)), std::free);
  with_any_type(dtype, [&]<class T>() {
    T* const data = static_cast<T*>(memory_.get()) + skipped + first;
    for (int64_t i = 0; i < view_.elements(); ++i) data[offset_of(view_, i)] = encode<T>(next());
    view_.data = data;
  });
  values_ = values_of(view_);
}

double round_to(DType dtype, double value) {
  return with_float_type(dtype, [value]<class T>() { return decode(encode<T>(value)); });
}

std::vector<double> values_of(const ArrayView& array) {
  std::vector<double> values(array.elements());
  const auto read = [&]<class T>() {
    for (int64_t i = 0; i < std::ssize(values); ++i)
      values[i] = decode(array.as<T>()[offset_of(array, i)]);
  };
  array.dtype == DType::kBool ? read.operator()<bool>() : with_any_type(array.dtype, read);
  return values;
}

::testing::AssertionResult is_close(const ArrayView& actual, const std::vector<double>& expected) {
  constexpr std::array<double, kDTypeCount> kTolerances = {1e-3, 8e-3, 3e-5, 1e-10, 0, 0, 0};
  const std::vector<double> values = values_of(actual);
  if (values.size() != expected.size()) {
    return ::testing::AssertionFailure() << values.size() << " values, not " << expected.size();
  }
  double scale = 1;
  for (const double value : expected) scale = std::fmax(scale, std::abs(value));
  for (size_t i = 0; i < values.size(); ++i) {
    if (std::isnan(values[i]) && std::isnan(expected[i])) continue;
    if (std::abs(values[i] - expected[i]) <=
        scale * kTolerances.at(static_cast<size_t>(actual.dtype)))
      continue;
    return ::testing::AssertionFailure() << "value " << i << " of " << to_string(actual.shape)
                                         << " is " << values[i] << ", not " << expected[i];
  }
  return ::testing::AssertionSuccess();
}

}  // namespace bevops::testing

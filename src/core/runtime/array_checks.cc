#include "core/runtime/array_checks.h"

#include <algorithm>
#include <cstdint>

#include "core/arithmetic.h"
#include "core/fail.h"

namespace bevops {
namespace {

// The bytes that an array's elements lie within, from its first element.
Range byte_extent(const ArraySpec& spec) {
  if (spec.elements() == 0) return {};
  Range extent{0, size_of(spec.dtype)};
  for (int axis = 0; axis < spec.rank(); ++axis) {
    const int64_t reach =
        checked_product(spec.shape[axis] - 1, spec.strides[axis], size_of(spec.dtype));
    int64_t& bound = reach < 0 ? extent.begin : extent.end;
    bound = checked_sum(bound, reach);
  }
  return extent;
}

bool overlap(const ArrayView& a, const ArrayView& b) {
  const Range of_a = byte_extent(a);
  const Range of_b = byte_extent(b);
  const auto distance = static_cast<int64_t>(reinterpret_cast<uintptr_t>(b.data) -
                                             reinterpret_cast<uintptr_t>(a.data));
  return a.device == b.device &&
         std::max(of_a.begin, distance + of_b.begin) < std::min(of_a.end, distance + of_b.end);
}

void check_matches(const Schema& schema, std::string_view name, const ArraySpec& expected,
                   const ArraySpec& given) {
  if (given.dtype != expected.dtype) {
    fail_as(Error::Kind::kType, schema.name, name, " must be ", name_of(expected.dtype), ", got ",
            name_of(given.dtype));
  }
  if (given.shape != expected.shape) {
    fail(schema.name, name, " must have shape ", to_string(expected.shape), ", got ",
         to_string(given.shape));
  }
  if (given.device != expected.device) {
    fail(schema.name, name, " must be on ", to_string(expected.device), ", got ",
         to_string(given.device));
  }
  for (int axis = 0; axis < given.rank() && given.elements() > 0; ++axis) {
    if (given.shape[axis] > 1 && given.strides[axis] != expected.strides[axis]) {
      fail(schema.name, name, " must be contiguous, with strides ", to_string(expected.strides),
           ", got ", to_string(given.strides));
    }
  }
}

}  // namespace

void check_layout(const Schema& schema, std::string_view name, const ArraySpec& spec) {
  if (std::ranges::any_of(spec.shape, [](int64_t size) { return size < 0; })) {
    fail(schema.name, name, " must have no negative size, got ", to_string(spec.shape));
  }
  if (spec.strides.size() != spec.rank()) {
    fail(schema.name, name, " must have a stride for each axis of ", to_string(spec.shape),
         ", got ", to_string(spec.strides));
  }
  // Even beside a 0, and with room to spare, so that planners need not check every small multiple.
  double product = 1;
  for (const int64_t size : spec.shape) product *= static_cast<double>(std::max<int64_t>(size, 1));
  if (product > 0x1p56) {
    fail(schema.name, name,
         " must have sizes that multiply to at most 2^56, leaving out zeros, got ",
         to_string(spec.shape));
  }
  byte_extent(spec);
}

Device common_device(const Schema& schema, const Call::Inputs& inputs) {
  const Device device = inputs.front().value().device;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto& input = inputs[i];
    if (!input || input->device == device) continue;
    if (schema.inputs[i].metadata && input->device.is_cpu()) continue;
    fail(schema.name, schema.inputs[i].name, " must be on ", to_string(device), " like ",
         schema.inputs.front().name, ", got ", to_string(input->device));
  }
  return device;
}

void check_has_data(const Schema& schema, std::string_view name, const ArrayView& array) {
  if (array.elements() == 0) return;
  if (array.data == nullptr) fail(schema.name, name, " must have data, got a null pointer");
  if (reinterpret_cast<uintptr_t>(array.data) % size_of(array.dtype) != 0) {
    fail(schema.name, name, " must be aligned to ", size_of(array.dtype), " bytes, got ",
         array.data);
  }
}

bool has_unknown_size(const ArraySpec& spec) {
  return std::ranges::find(spec.shape, kUnknownSize) != spec.shape.end();
}

void check_outputs(const Call& call, const Call& capacity, const Arrays& outputs) {
  constexpr std::array<std::string_view, 8> kNames = {"out[0]", "out[1]", "out[2]", "out[3]",
                                                      "out[4]", "out[5]", "out[6]", "out[7]"};
  const Schema& schema = call.schema();
  if (outputs.size() != schema.outputs.size()) {
    fail(schema.name, "out must hold ", schema.outputs.size(), " arrays, got ", outputs.size());
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string_view name = kNames.at(i);
    const ArraySpec& given = outputs[i].spec;
    const ArraySpec& largest = capacity.outputs()[i];
    ArraySpec expected = call.outputs()[i];
    if (has_unknown_size(given))
      fail(schema.name, name, " must have the size of its memory, got ", to_string(given.shape));
    if (has_unknown_size(expected)) {
      expected = {expected.dtype, given.shape, {}, expected.device};
    } else if (given.shape != expected.shape && given.shape == largest.shape) {
      expected = {expected.dtype, largest.shape, largest.strides, expected.device};
    }
    check_matches(schema, name, expected, given);
    check_has_data(schema, name, outputs[i]);
    for (size_t j = 0; j < call.inputs().size(); ++j) {
      if (const auto& input = call.inputs()[j]; input && overlap(outputs[i], *input)) {
        fail(schema.name, name, " must have memory of its own, but overlaps ",
             schema.inputs[j].name);
      }
    }
    for (size_t j = 0; j < i; ++j) {
      if (overlap(outputs[i], outputs[j])) {
        fail(schema.name, name, " must have memory of its own, but overlaps out[", j, "]");
      }
    }
  }
}

}  // namespace bevops

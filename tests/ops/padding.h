// Checks the fixed-size forms against the operators that they pad.
#pragma once

#include <memory>
#include <vector>

#include "support/backend_test.h"

#ifdef BEVOPS_CUDA_ON_HOST
#include "scheduler.h"
#endif

namespace bevops::testing {

// The first rows of `array`, with as many rows of `spare` as are missing.
inline std::vector<double> padded(const Array& array, int64_t rows, double spare) {
  std::vector<double> values = values_of(array);
  const Dims& shape = array.spec.shape;
  for (int axis = 1; axis < shape.size(); ++axis) rows *= shape[axis];
  values.resize(rows, spare);
  return values;
}

inline std::vector<double> count_of(int64_t rows) { return {static_cast<double>(rows)}; }

// The fixture's new memory has every bit set, and so looks like padding of -1. This does not.
inline Array speckled(const ArraySpec& spec) {
  const auto memory = std::make_shared<std::vector<uint8_t>>(spec.bytes(), 0x5A);
  return {spec, memory->data(), memory};
}

// Runs the call by `run`, and again into speckled outputs. On CUDA both runs are captured, so any
// wait for the stream fails.
template <class Run>
void expect_padded(Run run, const Call& call, const std::vector<std::vector<double>>& expected) {
  ASSERT_FALSE(call.has_data_dependent_output());
  const auto expect_all = [&](const Arrays& found) {
    ASSERT_EQ(found.size(), expected.size());
    for (size_t i = 0; i < expected.size(); ++i) {
      EXPECT_THAT(values_of(found[i]),
                  ::testing::Pointwise(::testing::NanSensitiveDoubleEq(), expected[i]))
          << call.schema().outputs[i].name;
    }
  };
  expect_all(run(call));

  Arrays outputs;
  for (const ArraySpec& spec : call.outputs()) outputs.push_back(speckled(spec));
  Context context;
#ifdef BEVOPS_CUDA_ON_HOST
  context.stream = cuda_on_host::state().stream;
  cuda_on_host::state().capturing = true;
#endif
  expect_all(call.run(outputs, context));
#ifdef BEVOPS_CUDA_ON_HOST
  cuda_on_host::state().capturing = false;
#endif
}

}  // namespace bevops::testing

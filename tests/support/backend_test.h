// A fixture that runs each test on every vector target, and on CUDA's kernels in both orders.
#pragma once

#include <gmock/gmock.h>

#include <string>

#include "support/tensor.h"

namespace bevops::testing {

// 1, 7 and 48 cores; the last has the 192 KiB and 32-byte vectors of an Ascend 910B.
inline constexpr std::array<Platform, 3> kOddPlatforms = {
    {{1, 16 << 10, 16}, {7, 2 << 20, 64}, {48, 192 << 10, 32}}};

class Backends : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  void TearDown() override;

  static bool on_cuda() { return GetParam().starts_with("Cuda"); }
  static Device device() { return on_cuda() ? Device::cuda(1) : Device{}; }

  // Calls check() for each of `count` seeds, until one fails.
  void for_seeds(int count, const std::function<void()>& check);

  Tensor tensor(DType dtype, const Dims& shape, const std::function<double()>& next,
                std::optional<Layout> layout = {});
  Tensor uniform(DType dtype, const Dims& shape, double low, double high,
                 std::optional<Layout> layout = {});
  // Of either integer type, and on either the device or the host.
  Tensor metadata(const Dims& shape, const std::vector<int64_t>& values);

  // In memory that starts as NaN. On the CPU, every odd platform's plan must give the same bits.
  // On CUDA, work must stay on its stream, and be fit for a graph if its size is fixed.
  static std::vector<Array> run(const Call& call);
  // The same, for a call that may wait for the device whatever its size.
  static std::vector<Array> run_waiting(const Call& call);

  Random random{0};
};

}  // namespace bevops::testing

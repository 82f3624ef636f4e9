// What a CUDA call does to its caller's streams, contexts and memory.
#ifdef BEVOPS_CUDA_ON_HOST

#include <gmock/gmock.h>

#include "cuda/elements.cuh"
#include "scheduler.h"
#include "support/tensor.h"

namespace bevops::testing {
namespace {

using cuda_on_host::state;

class CudaRuntime : public ::testing::Test {
 protected:
  void SetUp() override { state() = {}; }

  Tensor points(int64_t count) {
    return {DType::kFloat32,   {count, 3}, [&] { return random.real(0, 1); },
            Layout::kRowMajor, random,     Device::cuda(1)};
  }

  Tensor ids(const std::vector<int64_t>& values, Device device) {
    auto next = values.begin();
    return {DType::kInt32,
            {std::ssize(values)},
            [&] { return static_cast<double>(*next++); },
            Layout::kScrambled,
            random,
            device};
  }

  static constexpr VoxelGrid kGrid{{1, 1, 1}, {0, 0, 0, 1, 1, 1}};
  Random random{0};
};

TEST_F(CudaRuntime, LeavesTheCurrentDeviceAlone) {
  voxel_coords(points(5), kGrid);
  EXPECT_EQ(state().failure, "");
  EXPECT_THAT(state().contexts, ::testing::IsEmpty());
  EXPECT_EQ(state().retained, 0);
}

TEST_F(CudaRuntime, AnOutputMayOutliveItsStream) {
  int stream = 0;
  state().stream = &stream;
  std::vector<Array> outputs = knn_graph_call(points(5), {.k = 1}).run({.stream = &stream});
  state().stream = nullptr;
  outputs.clear();
  EXPECT_EQ(state().failure, "");
}

// AddressSanitizer sees a source that is freed before the copy reads it.
TEST_F(CudaRuntime, UploadsLongMetadata) {
  std::vector<int64_t> scenes(7000);
  scenes.back() = 9;
  const Tensor batch = ids(scenes, {});
  const Array coords = voxel_coords(points(7000), kGrid, {.batch = batch.view()});
  EXPECT_EQ(values_of(coords).at(size_t{4} * 6999), 9);
}

TEST_F(CudaRuntime, SortsInsideALentWorkspace) {
  struct Refusing final : Allocator {
    Array allocate(const ArraySpec& /*spec*/, void* /*stream*/) override { throw std::bad_alloc(); }
  } refusing;
  const Tensor cloud = points(50);
  const ArrayView batch({DType::kFloat32, {1, 50, 3}, {}, cloud.view().device}, cloud.view().data);
  const Call call = farthest_point_sample_call(batch, {.count = 2, .start = 7});
  const auto plan = call.plan();
  const Array workspace =
      default_allocator().allocate({DType::kBool, {plan->workspace_bytes}, {}, batch.device}, {});
  std::array<int64_t, 2> picks{};
  call.run(*plan, {{call.outputs()[0], picks.data()}},
           {.allocator = &refusing,
            .workspace = {workspace.as<std::byte>(), static_cast<size_t>(plan->workspace_bytes)}});
  EXPECT_EQ(picks[0], 7);
}

TEST_F(CudaRuntime, CallsThatWaitRefuseBadScenesAndSpareTheDevice) {
  const Tensor cloud = points(4);
  const Tensor good = ids({0, 0, 1, 1}, cloud.view().device);
  const Tensor bad = ids({0, 5, 2, 1}, cloud.view().device);
  const auto expect_refusal = [](const Call& call, const std::string& name) {
    EXPECT_THAT([&] { call.run(); }, ::testing::ThrowsMessage<Error>(::testing::AllOf(
                                         ::testing::HasSubstr(name + " must be sorted"),
                                         ::testing::EndsWith("got 2 at index 2 after 5"))));
    EXPECT_EQ(state().failure, "");
  };
  expect_refusal(knn_call(cloud, cloud, {.k = 1}, {.batch_x = good.view(), .batch_y = bad.view()}),
                 "batch_y");
  expect_refusal(radius_graph_call(cloud, {.r = 1}, {.batch = bad.view()}), "batch");
  expect_refusal(voxelize_call(cloud, kGrid, {1, 1}, {.batch = bad.view()}), "batch");
}

// Older PyTorch gives such axes a stride of 1.
TEST(CudaAlignment, IgnoresAxesOfOneElement) {
  alignas(gpu::kPackBytes) const std::array<float, 4> data{};
  EXPECT_TRUE(gpu::has_aligned_rows({matrix_of(data.data(), 32), 1, 8, 4}, 8, 10));
  EXPECT_FALSE(gpu::has_aligned_rows({matrix_of(data.data(), 32), 1, 8, 4}, 16, 10));
  EXPECT_TRUE(gpu::has_aligned_rows({matrix_of(data.data(), 1), 4, 1, 1}, 2, 1));
  EXPECT_FALSE(gpu::has_aligned_rows({matrix_of(data.data(), 1), 4, 1, 1}, 2, 2));
}

}  // namespace
}  // namespace bevops::testing

#endif

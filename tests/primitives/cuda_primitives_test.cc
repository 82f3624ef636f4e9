// The steps that CUDA operators share, each on its own.
#ifdef BEVOPS_CUDA_ON_HOST

#include <gmock/gmock.h>

#include <numeric>

#include "cuda/column_sums.h"
#include "cuda/segments.h"
#include "ops/points/common/z_order.cuh"
#include "scheduler.h"
#include "support/bare_job.h"
#include "support/reductions.h"

namespace bevops::testing {
namespace {

class CudaPrimitives : public ::testing::Test {
 protected:
  void SetUp() override { cuda_on_host::state() = {.contexts = {1}}; }

  Plan plan;
  Random random{0};
};

TEST_F(CudaPrimitives, SortIsStable) {
  constexpr int64_t kCount = 3000;
  const gpu::SortPlan sorting(plan, kCount, sizeof(uint64_t));
  const BareJob job(plan, Device::cuda(1));
  const auto arrays = sorting.arrays<uint64_t>(job);
  std::vector<std::pair<uint64_t, uint32_t>> expected(kCount);
  for (uint32_t i = 0; i < kCount; ++i) {
    expected[i] = {random.integer(0, 99) << 33, i};
    std::tie(arrays.keys[0][i], arrays.values[0][i]) = expected[i];
  }
  std::ranges::sort(expected);
  const auto sorted = gpu::sort_pairs(job, arrays, kCount, expected.back().first);
  for (int64_t i = 0; i < kCount; ++i)
    ASSERT_EQ(std::pair(sorted.keys[i], sorted.values[i]), expected[i]);
}

TEST_F(CudaPrimitives, GroupsKeepTheirItemsInOrderAndLeaveOutMinusOne) {
  const std::vector<int64_t> keys{3, -1, 0, 3, 0, -1, 3};
  const gpu::GroupsPlan grouping(plan, 7, 5);
  const BareJob job(plan, Device::cuda(1));
  const gpu::Groups groups =
      gpu::group_by(grouping, job, IndexVector(ArrayView(keys.data(), {7})), 5);
  std::vector<std::vector<uint32_t>> found(5);
  for (int key = 0; key < 5; ++key) {
    for (uint32_t place = groups.starts[key]; place < groups.starts[key + 1]; ++place)
      found[key].push_back(groups.item_at(place));
  }
  EXPECT_EQ(found, (std::vector<std::vector<uint32_t>>{{2, 4}, {}, {}, {0, 3, 6}, {}}));
}

// Groups that are empty, end on and beside the spans' edges, and hold spans of two levels.
TEST_F(CudaPrimitives, SegmentsOfEveryLengthMatchAPlainLoop) {
  std::vector<int64_t> keys(37, -1);
  const std::vector<int> lengths{32, 0, 31, 1, 64, 33, 1887, 2048, 5, 4200, 95, 9000, 0};
  const int64_t count = std::ssize(lengths);
  for (int64_t key = 0; key < count; ++key) keys.insert(keys.end(), lengths[key], key);
  std::ranges::shuffle(keys, std::mt19937(0));
  const int64_t size = std::ssize(keys);
  for (const int64_t channels : {3, 8}) {
    const bool whole = channels == 3;
    const DType dtype = whole ? DType::kInt64 : DType::kFloat32;
    const Tensor rows(
        dtype, {size, channels}, [&] { return random.whole(-900, 900); }, Layout::kRowMajor, random,
        Device::cuda(1));
    const gpu::GroupsPlan grouping(plan, size, count);
    const gpu::SegmentPlan folding(plan, size, channels, dtype, true);
    ASSERT_EQ(folding.levels, 2);
    const BareJob work(plan, Device::cuda(1));
    const gpu::Groups groups =
        gpu::group_by(grouping, work, IndexVector(ArrayView(keys.data(), {size})), count);
    for (const Reduction reduction : {Reduction::kSum, whole ? Reduction::kMin : Reduction::kMax}) {
      const PlainReduction plain(rows_by_index(keys, count), rows.values(), channels, reduction);
      const Array values = default_allocator().allocate({dtype, {count, channels}}, nullptr);
      std::vector<int32_t> winners(plain.winners.size());
      gpu::reduce_segments(folding, work, gpu::segments_of(groups, rows_of(rows.view())), reduction,
                           {matrix_of(values, channels, 1), matrix_of(winners.data(), channels)});
      EXPECT_EQ(values_of(values), plain.values);
      EXPECT_EQ(std::vector<double>(winners.begin(), winners.end()), plain.winners);
    }
  }
}

// The parts begin and end inside images.
TEST_F(CudaPrimitives, ColumnSumsRunThroughAllImages) {
  constexpr Extent kExtent{101, 5};
  const Tensor images(
      DType::kFloat16, {3, kExtent.rows, kExtent.columns}, [&] { return random.whole(-99, 99); },
      Layout::kScrambled, random, Device::cuda(1));
  std::vector<double> expected(kExtent.columns);
  for (int64_t i = 0; const double value : images.values())
    expected[i++ % kExtent.columns] += value;
  const gpu::ColumnSums summing(plan, 3, kExtent);
  const BareJob job(plan, Device::cuda(1));
  const Dims& strides = images.view().strides;
  const Array sums = default_allocator().allocate({DType::kFloat32, {kExtent.columns}}, nullptr);
  summing.run(job, {matrix_of(images.view(), strides[1], strides[2]), strides[0]}, sums);
  EXPECT_EQ(values_of(sums), expected);
}

// Two squares of side 100 a million apart, with a quarter of the points padding at 1e30.
TEST_F(CudaPrimitives, ZOrderKeepsItsResolutionBesideFarPoints) {
  constexpr int64_t kSize = 4000;
  std::vector<float> columns(2 * kSize);
  for (int64_t i = 0; i < kSize; ++i) {
    const double shift = random.pick({0.0, 0.0, 1e6, 1e30});
    columns[i] = static_cast<float>(shift + random.real(0, 100));
    columns[kSize + i] = static_cast<float>(shift + random.real(0, 100));
  }
  columns[5] = NAN;
  const gpu::ZOrderPlan ordering(plan, kSize, DType::kFloat32);
  const BareJob job(plan, Device::cuda(1));
  const uint32_t* const order = gpu::sort_in_z_order<float>(
      ordering, job, {columns.data(), kSize, 2}, SceneIndex::of_equal_size(1, kSize), 2);
  EXPECT_EQ(order[kSize - 1], 5);

  // In the given order, nearly every step is longer than this.
  int64_t long_steps = 0;
  for (int64_t i = 1; i < kSize - 1; ++i) {
    const float step = std::hypot(columns[order[i]] - columns[order[i - 1]],
                                  columns[kSize + order[i]] - columns[kSize + order[i - 1]]);
    long_steps += step > 15 ? 1 : 0;
  }
  EXPECT_LT(long_steps, kSize / 20);
}

}  // namespace
}  // namespace bevops::testing

#endif

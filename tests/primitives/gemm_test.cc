#include "cpu/gemm.h"

#include "support/bare_job.h"

namespace bevops::testing {
namespace {

// Small whole numbers, so that sums are exact in any order. The counts reach every block's size.
TEST(Gemm, ProductsMatchAPlainLoop) {
  Random random(0);
  for (int turn = 0; turn < 40; ++turn) {
    const int64_t count = random.integer(0, 20);
    const Extent extent{random.integer(1, 13), random.pick({1, 8, 17, 48, 130})};
    const int64_t pitch = in_whole_panels(extent.columns);
    Plan plan;
    const Region<float> room = reserve<float>(plan, 20 * pitch, 4);
    const BareJob job(plan);
    const auto filled = [&](int copy) {
      std::generate_n(job->at(room, copy), room.size(),
                      [&] { return static_cast<float>(random.integer(-9, 9)); });
      return job->at(room, copy);
    };
    const float* const left = filled(0);
    const float* const right = filled(1);
    float* const sums = filled(2);
    std::vector<float> expected(sums, sums + room.size());
    const auto expect_sums = [&] {
      for (int64_t i = 0; i < 20 * extent.columns; ++i) {
        const int64_t at = (i / extent.columns * pitch) + (i % extent.columns);
        ASSERT_EQ(sums[at], expected[at]) << "turn " << turn;
      }
    };

    std::vector<RowPair> pairs(count);
    for (int64_t row = 0; row < count; ++row) {
      pairs[row] = {static_cast<int32_t>(random.integer(100, 103)),
                    static_cast<int32_t>(random.integer(0, 19))};
      for (int64_t i = 0; i < extent.rows * pitch; ++i) {
        expected[((pairs[row].target - 100) * pitch) + (i % pitch)] +=
            left[(pairs[row].source * pitch) + (i / pitch)] * right[i];
      }
    }
    pack_panels(matrix_of(right, pitch), extent, job->bytes_at(room, 3), DType::kFloat32);
    add_gathered_products(pairs, matrix_of(left, pitch), job->bytes_at(room, 3), extent,
                          matrix_of(sums, pitch), 100);
    expect_sums();

    // Rows that lie as they are, transposed, and all in one place.
    const auto strides = random.pick<Extent>({{pitch, 1}, {1, 20}, {0, 0}});
    for (int64_t row = 0; row < count; ++row) {
      for (int64_t i = 0; i < extent.rows * pitch; ++i) {
        expected[(row * pitch) + (i % pitch)] +=
            left[(row * strides.rows) + (i / pitch * strides.columns)] * right[i];
      }
    }
    add_products(matrix_of(left, strides.rows, strides.columns), count, job->bytes_at(room, 3),
                 extent, matrix_of(sums, pitch));
    expect_sums();

    for (int64_t row = 0; row < count; ++row) {
      for (int64_t i = 0; i < extent.rows * pitch; ++i)
        expected[i] += left[(row * pitch) + (i / pitch)] * right[(row * pitch) + (i % pitch)];
    }
    add_outer_products(matrix_of(left, pitch), matrix_of(right, pitch), count,
                       matrix_of(sums, pitch), extent);
    expect_sums();
  }
}

}  // namespace
}  // namespace bevops::testing

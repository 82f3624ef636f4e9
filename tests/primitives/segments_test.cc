// Segments, tables and their gradient, each alone. Small whole numbers make sums exact and extremes
// tie.
#include "cpu/segments.h"

#include "cpu/spread.h"
#include "cpu/tables.h"
#include "support/bare_job.h"
#include "support/reductions.h"

namespace bevops::testing {
namespace {

constexpr Platform kThreeCores{3, 1 << 20, 32};

// Groups of these lengths, shuffled among rows that are in none.
struct Rows {
  Rows(const std::vector<int>& lengths, int64_t channels, DType dtype)
      : index(20, -1), groups(std::ssize(lengths)), channels(channels) {
    for (int64_t group = 0; group < groups; ++group)
      index.insert(index.end(), lengths[group], group);
    std::ranges::shuffle(index, std::mt19937(0));
    source.emplace(
        dtype, Dims{std::ssize(index), channels}, [&] { return random.whole(-99, 99); },
        Layout::kRowMajor, random, Device{});
  }

  Extent extent() const { return {std::ssize(index), channels}; }
  IndexVector keys() const { return IndexVector(ArrayView(index.data(), {std::ssize(index)})); }
  ConstMatrix matrix() const { return rows_of(source->view()); }
  PlainReduction plain(Reduction reduction) const {
    return {rows_by_index(index, groups), source->values(), channels, reduction};
  }

  void expect_plain_results(const std::function<void(Reduction, const Reduced&)>& reduce) const {
    const DType dtype = source->view().dtype;
    for (const Reduction reduction : kReductions) {
      PlainReduction expected = plain(reduction);
      for (double& value : expected.values) value = is_integer(dtype) ? std::floor(value) : value;
      const Array values = default_allocator().allocate({dtype, {groups, channels}}, nullptr);
      std::vector<int32_t> winners(expected.winners.size());
      reduce(reduction, {matrix_of(values, channels, 1), matrix_of(winners.data(), channels)});
      EXPECT_TRUE(is_close(values, expected.values)) << channels << " channels";
      EXPECT_EQ(std::vector<double>(winners.begin(), winners.end()), expected.winners);
    }
  }

  Random random{0};
  std::vector<int64_t> index;
  int64_t groups, channels;
  std::optional<Tensor> source;
};

// Lengths on and beside a batch's, and one that holds whole spans where rows are wide.
TEST(Segments, ReductionsMatchAPlainLoop) {
  for (const auto& [channels, dtype] :
       std::vector<std::pair<int64_t, DType>>{{1, DType::kFloat64},
                                              {3, DType::kFloat32},
                                              {7, DType::kInt64},
                                              {16, DType::kBFloat16},
                                              {30, DType::kInt32},
                                              {270, DType::kFloat32}}) {
    const Rows rows({0, 1, 2, 128, 0, 129, 1200, 4, 0}, channels, dtype);
    std::vector<int64_t> starts{0};
    std::vector<int64_t> order;
    for (const auto& list : rows_by_index(rows.index, rows.groups)) {
      order.insert(order.end(), list.begin(), list.end());
      starts.push_back(std::ssize(order));
    }
    Plan plan;
    const SegmentPlan folding(plan, rows.extent(), total_type_for(dtype), 3);
    EXPECT_EQ(2 * folding.span < 1200, channels == 270);
    const BareJob job(plan);
    rows.expect_plain_results([&](Reduction reduction, const Reduced& reduced) {
      reduce_segments(folding, job, {rows.groups, starts.data(), order.data()}, reduction,
                      rows.matrix(), reduced);
    });
  }
}

// With two parts, each small group is missing from one part or the other.
TEST(Tables, ReductionsMatchAPlainLoop) {
  for (const auto& [channels, dtype] : std::vector<std::pair<int64_t, DType>>{
           {1, DType::kFloat32}, {2, DType::kInt32}, {7, DType::kFloat16}, {16, DType::kFloat64}}) {
    const Rows rows({0, 1, 1, 1, 1, 1, 2, 300, channels < 3 ? 33'000 : 9, 0}, channels, dtype);
    Plan plan;
    const TablePlan folding(plan, rows.extent(), rows.groups, total_type_for(dtype), true,
                            kThreeCores);
    EXPECT_EQ(folding.parts.tasks, channels < 3 ? 2 : 1);
    const BareJob job(plan);
    rows.expect_plain_results([&](Reduction reduction, const Reduced& reduced) {
      reduce_in_tables(folding, job, rows.keys(), reduction, rows.matrix(), reduced);
    });
  }
}

// A sorted index gives each run of groups its own owner, and a few rows clear only their own sizes.
TEST(Tables, TakeSortedRowsAndFewRowsOfManyGroups) {
  for (const bool sorted : {true, false}) {
    std::vector<int> lengths(17'000);
    for (int i = 0; int& length : lengths) length = sorted ? i++ % 3 : (i++ % 900 / 899) * 3;
    Rows rows(lengths, 2, sorted ? DType::kFloat32 : DType::kInt32);
    if (sorted) std::ranges::sort(rows.index);
    Plan plan;
    const TablePlan folding(plan, rows.extent(), rows.groups,
                            total_type_for(rows.source->view().dtype), true, kThreeCores);
    const BareJob job(plan);
    rows.expect_plain_results([&](Reduction reduction, const Reduced& reduced) {
      reduce_in_tables(folding, job, rows.keys(), reduction, rows.matrix(), reduced);
    });
  }
}

TEST(Spread, GradientsMatchAPlainLoop) {
  for (const int64_t channels : {1, 5, 40}) {
    Rows rows({0, 1, 2, 128, 0, 600}, channels, DType::kFloat32);
    const Tensor grad(DType::kFloat32, {rows.groups, channels},
                      [&] { return rows.random.whole(1, 9); }, Layout::kScrambled, rows.random, {});
    for (const Reduction reduction : kReductions) {
      Plan plan;
      const SpreadPlan spreading(plan, rows.extent(), rows.groups, DType::kFloat32, reduction,
                                 kThreeCores);
      const BareJob job(plan);
      std::vector<float> found(rows.source->values().size(), NAN);
      spread_gradient(spreading, job, rows.keys(), rows.matrix(), rows_of(grad.view()),
                      matrix_of(found.data(), channels));
      EXPECT_TRUE(is_close(ArrayView(found.data(), {std::ssize(found)}),
                           rows.plain(reduction).gradient(grad.values())));
    }
  }
}

}  // namespace
}  // namespace bevops::testing

#include "ops/voxels/voxel_reduce/sort_rows.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/runtime/interruption.h"
#include "core/runtime/lists.h"

namespace bevops::reduction {
namespace {

// Low, since threads that share a sort also trade its cache lines.
constexpr double kCyclesPerPoint = 1;

// A stable radix sort of items that hold part of a row's key above the row's index.
template <class Index, int kColumns>
class CoordinateSort {
 public:
  CoordinateSort(const RowSortPlan& plan, Job& job)
      : plan_(plan),
        job_(job),
        rows_{job.input(kCoords).as<Index>(), job.input(kCoords).strides[0],
              job.input(kCoords).strides[1]},
        size_(job.input(kCoords).shape[0]),
        index_bits_(std::bit_width(static_cast<uint64_t>(size_) | 1)),
        inverse_(job.outputs[2].as<int64_t>()),
        items_(job.at<uint64_t>(plan.items, 0)),
        spare_(job.at<uint64_t>(plan.items, 1)) {}

  Segments run() {
    const RowKey key = list_kept_rows();
    const int room = 64 - index_bits_;
    for (int first = 0; first == 0 || first < key.bits; first += room) {
      fill_keys(key, first);
      sort(std::min(room, key.bits - first));
    }
    const Segments voxels = number_voxels(key.bits <= room);
    write_outputs(voxels);
    return voxels;
  }

 private:
  struct Rows {
    const Index* data;
    int64_t row_stride;
    int64_t column_stride;

    std::array<Index, kColumns> operator[](int64_t row) const {
      std::array<Index, kColumns> values;
      for (int column = 0; column < kColumns; ++column)
        values[column] = data[(row * row_stride) + (column * column_stride)];
      return values;
    }
  };

  uint64_t index_mask() const { return (uint64_t{1} << index_bits_) - 1; }

  RowKey list_kept_rows() {
    struct Part {
      Range kept;
      std::array<Index, kColumns> bits{};
    };
    List<Part> parts(plan_.sort.split.tasks);
    job_.for_each_part(
        plan_.sort.split, size_, [&, rows = rows_, items = items_](int64_t task, Range range) {
          Part part{{range.begin, range.begin}};
          std::fill(inverse_ + range.begin, inverse_ + range.end, -1);
          for_each_index(range, [&](int64_t i) {
            const auto row = rows[i];
            const bool kept = std::accumulate(row.begin(), row.end(), Index{0}, std::bit_or()) >= 0;
            for (int column = 0; column < kColumns; ++column)
              part.bits[column] |= row[column] & -static_cast<Index>(kept);
            items[part.kept.end] = i;
            part.kept.end += static_cast<int64_t>(kept);
          });
          parts[task] = part;
        });
    std::array<uint64_t, kMaxColumns> bounds{};
    for (const Part& part : parts) {
      if (kept_ < part.kept.begin)
        std::copy(items_ + part.kept.begin, items_ + part.kept.end, items_ + kept_);
      kept_ += part.kept.size();
      for (int column = 0; column < kColumns; ++column) bounds[column] |= part.bits[column];
    }
    return {bounds, kColumns};
  }

  void fill_keys(const RowKey& key, int first) const {
    job_.for_each_part(plan_.sort.split, kept_,
                       [key, first, rows = rows_, items = items_, mask = index_mask(),
                        shift = index_bits_](int64_t /*task*/, Range range) {
                         for_each_index(range, [&](int64_t i) {
                           const uint64_t index = items[i] & mask;
                           const auto row = rows[static_cast<int64_t>(index)];
                           uint64_t word = 0;
                           for (int column = 0; column < kColumns; ++column)
                             word |= RowKey::share(row[column], key.first_bit[column], first);
                           items[i] = (word << shift) | index;
                         });
                       });
  }

  void sort(int bits) {
    const Range by{index_bits_, index_bits_ + bits};
    if (plan_.sort.sort(job_, {items_, static_cast<size_t>(kept_)}, spare_, by) == spare_)
      std::swap(items_, spare_);
  }

  // `whole_keys` says whether the items hold all of each key.
  Segments number_voxels(bool whole_keys) const {
    auto* const starts = job_.at<int64_t>(plan_.starts);
    auto* const points = reinterpret_cast<int64_t*>(spare_);
    const uint64_t* const items = items_;
    const uint64_t mask = index_mask();
    int64_t* const inverse = inverse_;
    const int64_t kept = kept_;
    int64_t voxels = 0;
    for_each_index({0, kept}, [&](int64_t i) {
      points[i] = static_cast<int64_t>(items[i] & mask);
      bool is_first = i == 0 || (items[i] ^ items[i - 1]) > mask;
      if (!whole_keys && !is_first) is_first = rows_[points[i]] != rows_[points[i - 1]];
      starts[voxels] = i;
      voxels += static_cast<int64_t>(is_first);
      inverse[points[i]] = voxels - 1;
    });
    starts[voxels] = kept;
    return {voxels, starts, points};
  }

  void write_outputs(const Segments& voxels) const {
    job_.allocate_output(0, {voxels.count, job_.input(kFeatures).shape[1]});
    auto* const coords = job_.allocate_output(1, {voxels.count, kColumns}).template as<Index>();
    job_.for_each_part(plan_.sort.split, voxels.count, [&](int64_t /*task*/, Range range) {
      for_each_index(range, [&](int64_t voxel) {
        const auto row = rows_[voxels.rows[voxels.starts[voxel]]];
        for (int column = 0; column < kColumns; ++column)
          coords[(voxel * kColumns) + column] = row[column];
      });
    });
  }

  const RowSortPlan& plan_;
  Job& job_;
  Rows rows_;
  int64_t size_;
  int index_bits_;
  int64_t* inverse_;
  uint64_t* items_;
  uint64_t* spare_;
  int64_t kept_ = 0;
};

template <class Index>
Segments sort_coords(const RowSortPlan& plan, Job& job) {
  if (job.input(kCoords).shape[1] == kMaxColumns)
    return CoordinateSort<Index, kMaxColumns>(plan, job).run();
  return CoordinateSort<Index, kMaxColumns - 1>(plan, job).run();
}

}  // namespace

RowSortPlan::RowSortPlan(Plan& plan, int64_t rows, const Platform& platform)
    : sort(plan, useful_workers(approximate_product(rows, kCyclesPerPoint), platform)),
      items(reserve<uint64_t>(plan, rows, 2)),
      starts(reserve<int64_t>(plan, rows + 1)) {}

Segments find_voxels(const RowSortPlan& plan, Job& job) {
  return job.input(kCoords).dtype == DType::kInt32 ? sort_coords<int32_t>(plan, job)
                                                   : sort_coords<int64_t>(plan, job);
}

}  // namespace bevops::reduction

#include "ops/voxel_reduce/groups.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "core/interruption.h"

namespace bevops::reduction {
namespace {

constexpr int kMaxDigitBits = 11;
constexpr int kMinDigitBits = 4;
// Low, since threads that share a sort also trade its cache lines.
constexpr double kCyclesPerPoint = 1;

// A stable radix sort of items that hold part of a row's key above the row's index.
template <class Index, int kColumns>
class CoordinateSort {
 public:
  CoordinateSort(const GroupsPlan& plan, Job& job)
      : plan_(plan),
        job_(job),
        rows_{job.input(kCoords).as<Index>(), job.input(kCoords).strides[0],
              job.input(kCoords).strides[1]},
        size_(job.input(kCoords).shape[0]),
        index_bits_(std::bit_width(static_cast<uint64_t>(size_) | 1)),
        inverse_(job.outputs[2].as<int64_t>()),
        items_(job.at<uint64_t>(plan.items, 0)),
        spare_(job.at<uint64_t>(plan.items, 1)) {}

  Groups run() {
    const RowKey key = list_kept_rows();
    const int room = 64 - index_bits_;
    for (int first = 0; first == 0 || first < key.bits; first += room) {
      fill_keys(key, first);
      sort(std::min(room, key.bits - first));
    }
    const Groups groups = number_voxels(key.bits <= room);
    write_outputs(groups);
    return groups;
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
    std::vector<Part> parts(plan_.split.tasks);
    job_.for_each_part(
        plan_.split, size_, [&, rows = rows_, items = items_](int64_t task, Range range) {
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
    job_.for_each_part(plan_.split, kept_,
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
    const int most = std::clamp(index_bits_, kMinDigitBits, kMaxDigitBits);
    for (int done = 0; done < bits && kept_ > 1;) {
      const auto width = static_cast<int>(ceil_div(bits - done, ceil_div(bits - done, most)));
      sort_by_digit(index_bits_ + done, int64_t{1} << width);
      done += width;
    }
  }

  void sort_by_digit(int shift, int64_t digits) {
    const auto digit = [shift, digits](uint64_t item) { return (item >> shift) & (digits - 1); };
    const auto histogram = [this](int64_t task) {
      return job_.at<uint32_t>(plan_.histograms, task);
    };
    job_.for_each_part(plan_.split, kept_, [&, digit, items = items_](int64_t task, Range range) {
      uint32_t* const counts = histogram(task);
      std::fill_n(counts, digits, 0);
      for (int64_t i = range.begin; i < range.end; ++i) ++counts[digit(items[i])];
    });
    uint32_t total = 0;
    for (int64_t value = 0; value < digits; ++value) {
      for (int64_t task = 0; task < plan_.split.tasks; ++task)
        total += std::exchange(histogram(task)[value], total);
    }
    job_.for_each_part(
        plan_.split, kept_, [&, digit, items = items_, to = spare_](int64_t task, Range range) {
          uint32_t* const next = histogram(task);
          for_each_index(range, [=](int64_t i) { to[next[digit(items[i])]++] = items[i]; });
        });
    std::swap(items_, spare_);
  }

  // `whole_keys` says whether the items hold all of each key.
  Groups number_voxels(bool whole_keys) const {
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
    return {voxels, starts, points, IndexVector(job_.outputs[2])};
  }

  void write_outputs(const Groups& groups) const {
    job_.allocate_output(0, {groups.voxels, job_.input(kFeatures).shape[1]});
    auto* const coords = job_.allocate_output(1, {groups.voxels, kColumns}).template as<Index>();
    job_.for_each_part(plan_.split, groups.voxels, [&](int64_t /*task*/, Range range) {
      for_each_index(range, [&](int64_t voxel) {
        const auto row = rows_[groups.points[groups.starts[voxel]]];
        for (int column = 0; column < kColumns; ++column)
          coords[(voxel * kColumns) + column] = row[column];
      });
    });
  }

  const GroupsPlan& plan_;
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
Groups sort_coords(const GroupsPlan& plan, Job& job) {
  if (job.input(kCoords).shape[1] == kMaxColumns)
    return CoordinateSort<Index, kMaxColumns>(plan, job).run();
  return CoordinateSort<Index, kMaxColumns - 1>(plan, job).run();
}

}  // namespace

GroupsPlan::GroupsPlan(Plan& plan, const Call& call, const Platform& platform) {
  const int64_t word = size_of(DType::kInt64);
  if (is_backward(call)) {
    items = reserve(plan, call.input(kInverse).shape[0] * word);
    starts = reserve(plan, (call.input(kGrad).shape[0] + 2) * word);
    return;
  }
  const int64_t points = call.input(kCoords).shape[0];
  const int64_t workers = useful_workers(approximate_product(points, kCyclesPerPoint), platform);
  split = {workers, workers};
  items = reserve(plan, points * word, 2);
  histograms = reserve(plan, size_of(DType::kInt32) << kMaxDigitBits, workers);
  starts = reserve(plan, (points + 1) * word);
}

Groups group_by_coords(const GroupsPlan& plan, Job& job) {
  return job.input(kCoords).dtype == DType::kInt32 ? sort_coords<int32_t>(plan, job)
                                                   : sort_coords<int64_t>(plan, job);
}

Groups group_by_inverse(const GroupsPlan& plan, const Job& job) {
  const IndexVector inverse(job.input(kInverse));
  const int64_t voxels = job.input(kGrad).shape[0];
  const Reduction reduction = reduction_of(job.call);
  if (reduction == Reduction::kSum) return {voxels, nullptr, nullptr, inverse};

  // A counting sort, with the dropped points first. Placing a voxel's points moves its start up to
  // the next one's.
  auto* const starts = job.at<int64_t>(plan.starts) + 1;
  std::fill(starts - 1, starts + voxels + 1, 0);
  for_each_index({0, inverse.size}, [=](int64_t i) { ++starts[inverse[i] + 1]; });
  std::partial_sum(starts, starts + voxels + 1, starts);
  if (reduction == Reduction::kMean) return {voxels, starts, nullptr, inverse};
  auto* const points = job.at<int64_t>(plan.items);
  for_each_index({0, inverse.size}, [=](int64_t i) { points[starts[inverse[i]]++] = i; });
  return {voxels, starts - 1, points, inverse};
}

}  // namespace bevops::reduction

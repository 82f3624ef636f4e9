// Reductions of groups of rows, and their gradients, by a plain loop.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "bevops/reduction.h"

namespace bevops::testing {

inline constexpr std::initializer_list<Reduction> kReductions = {Reduction::kMax, Reduction::kSum,
                                                                 Reduction::kMean, Reduction::kMin};

// Each group's rows, in rising order. A row may be in several groups, or in none.
using RowLists = std::vector<std::vector<int64_t>>;

// An index of -1 is in no group.
inline RowLists rows_by_index(const std::vector<int64_t>& index, int64_t groups) {
  RowLists lists(groups);
  for (int64_t row = 0; row < std::ssize(index); ++row) {
    if (index[row] >= 0) lists[index[row]].push_back(row);
  }
  return lists;
}

class PlainReduction {
 public:
  PlainReduction(const RowLists& groups, const std::vector<double>& source, int64_t channels,
                 Reduction reduction)
      : values(groups.size() * channels),
        winners(is_extreme(reduction) ? values.size() : 0, -1),
        groups_(groups),
        size_(source.size()),
        channels_(channels),
        reduction_(reduction) {
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      const std::vector<int64_t>& rows = groups[i / channels];
      for (const int64_t row : rows) take(i, row, source[(row * channels) + (i % channels)]);
      if (reduction == Reduction::kMean && !rows.empty())
        values[i] /= static_cast<double>(rows.size());
    }
  }

  std::vector<double> gradient(const std::vector<double>& grad) const {
    std::vector<double> shares(size_);
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      const std::vector<int64_t>& rows = groups_[i / channels_];
      const double count = reduction_ == Reduction::kMean ? static_cast<double>(rows.size()) : 1;
      for (const int64_t row : rows) {
        if (winners.empty() || winners[i] == static_cast<double>(row))
          shares[(row * channels_) + (i % channels_)] += grad[i] / count;
      }
    }
    return shares;
  }

  std::vector<double> values;
  std::vector<double> winners;  // empty for sums and means

 private:
  void take(int64_t i, int64_t row, double value) {
    if (!is_extreme(reduction_)) {
      values[i] += value;
      return;
    }
    const bool better = reduction_ == Reduction::kMax ? value > values[i] : value < values[i];
    if (winners[i] < 0 || better || (std::isnan(value) && !std::isnan(values[i]))) {
      values[i] = value;
      winners[i] = static_cast<double>(row);
    }
  }

  RowLists groups_;
  size_t size_;
  int64_t channels_;
  Reduction reduction_;
};

}  // namespace bevops::testing

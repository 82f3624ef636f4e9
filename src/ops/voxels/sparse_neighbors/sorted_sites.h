// The distinct sites of sparse_neighbors's input and output on the CPU, in the order of their keys.
#pragma once

#include <span>

#include "cpu/sort.h"
#include "ops/voxels/sparse_neighbors/problem.h"

namespace bevops::sparse::sites {

// A search may read this many keys past the last. They are kNoKey.
inline constexpr int64_t kSpareKeys = 8;

struct SitesPlan {
  SitesPlan() = default;
  SitesPlan(Plan& plan, const Window& window, int64_t rows, const Platform& platform);

  Window window;
  SortPlan sort;
  Region<int64_t> row_keys, keys;
  Region<uint64_t> items;  // two, for the sort to go back and forth between
  Region<int32_t> first_rows, next_rows;
  Region<uint64_t> candidates;  // two
  Region<int64_t> fields;       // for each part
};

struct InputSites {
  std::span<const int64_t> keys;
  const int32_t* first_rows;  // the lowest row of each site
  const int32_t* next_rows;   // for each row, the next at its site, or -1
  int64_t most_repeats;
  int64_t real_rows;  // those that are not spare
};

// Throws if a row is outside.
InputSites sort_inputs(const SitesPlan& plan, const Job& job);

// Of a layer that is not submanifold.
std::span<const int64_t> find_outputs(const SitesPlan& plan, const Job& job,
                                      std::span<const int64_t> inputs);

}  // namespace bevops::sparse::sites

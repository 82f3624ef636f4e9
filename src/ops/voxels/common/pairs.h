// Turns a table into lists of pairs of rows on the CPU, for a tile of targets and a tap at a time.
#pragma once

#include <functional>
#include <span>

#include "cpu/gemm.h"
#include "ops/voxels/common/table.h"

namespace bevops::sparse {

// A tile's sums take 128 KiB at 128 channels, and so stay in the level 2 cache beside one tap's
// weights. Fewer rows would leave too few pairs to repay reading those. It sets the order of some
// sums, so it does not follow the platform.
inline constexpr int64_t kTileRows = 256;

struct PairsPlan {
  PairsPlan() = default;
  // Only if `grouped` can the pairs be taken against the table, or a whole tap at a time.
  PairsPlan(Plan& plan, const Table& table, bool grouped, const Platform& platform);

  Table table;
  bool grouped = false;
  bool distinct = false;  // with one tap: a row that names another twice is grouped under it once
  Split parts;            // of the table's rows
  Region<int64_t> counters;  // for each part
  Region<int64_t> starts;    // for each tap and tile of named rows, and then the end
  Region<RowPair> pairs;
};

class Pairs {
 public:
  using Visit = std::function<void(int64_t tap, std::span<const RowPair>)>;

  // Throws if an entry is out of range.
  Pairs(const PairsPlan& plan, const Job& job);

  // In the order of the taps, and at most kTileRows pairs at once. Calls carry() wherever a target
  // may have taken so many terms that its sum would drift.
  void for_each_list(Direction direction, Range tile, const Visit& visit,
                     const std::function<void()>& carry) const;

  // Its targets are the named rows.
  std::span<const RowPair> of_tap(int64_t tap) const {
    return {pairs_ + starts_[tap * tiles_], pairs_ + starts_[(tap + 1) * tiles_]};
  }

 private:
  void check(const PairsPlan& plan, const Job& job) const;
  void group(const PairsPlan& plan, const Job& job) const;

  Table table_;
  IndexVector entries_;
  int64_t tiles_;
  int64_t* starts_;
  RowPair* pairs_;
};

// The rows on one side of some pairs, as load_picked_rows takes them.
inline void list_rows(std::span<const RowPair> pairs, int32_t RowPair::* side, int64_t* picks) {
  std::ranges::transform(pairs, picks, [side](const RowPair& pair) { return pair.*side; });
}

}  // namespace bevops::sparse

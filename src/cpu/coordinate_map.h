// Numbers the distinct keys of one scene in first-seen order, on the CPU. A key is a point's packed
// coordinates.
#pragma once

#include <cstdint>
#include <span>

#include "core/runtime/job.h"

namespace bevops::coordinate_map {

// Up to a tile of one scene's points. Those that have a key are its entries, which are packed at
// the front of its places.
struct Run {
  Range places;
  int64_t scene = 0;
  int64_t entries_end = 0;
};

// It means something only at a key's first entry.
struct Tally {
  uint32_t number;
  uint32_t size;
};

// An array for each field.
struct Entries {
  uint64_t* keys;

  uint32_t* firsts;  // the place of the first entry with the same key
  uint32_t* ranks;   // how many with that key come before
  Tally* tallies;
};

struct MapPlan {
  MapPlan() = default;
  // Each worker numbers one scene at a time.
  MapPlan(Plan& plan, int64_t places, int64_t workers);

  Entries entries(const Job& job) const {
    return {job.at(keys), job.at(firsts), job.at(ranks), job.at(tallies)};
  }

  Region<uint64_t> keys;
  Region<uint32_t> firsts, ranks;
  Region<Tally> tallies;
  Region<uint32_t> table;  // for each worker
};

// From the keys, fills the other fields. Returns how many keys are distinct.
int64_t number_keys(std::span<const Run> runs, Entries entries, uint32_t* table);

}  // namespace bevops::coordinate_map

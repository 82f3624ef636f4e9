// Numbers one scene's voxels in first-seen order, on the CPU.
#pragma once

#include <cstdint>
#include <span>

#include "bevops/plan.h"

namespace bevops::voxels {

// Up to a tile of one scene's points. Those in the grid are its entries, which are packed at the
// front of its places.
struct Run {
  Range places;
  int64_t scene = 0;
  int64_t entries_end = 0;
};

// It means something only at a voxel's first entry.
struct Tally {
  uint32_t voxel;
  uint32_t size;
};

// An array for each field.
struct Entries {
  uint64_t* keys;
  int32_t* points;
  uint32_t* firsts;  // the place of the first entry with the same key
  uint32_t* ranks;   // how many with that key come before
  Tally* tallies;
};

// How many slots number_voxels needs.
int64_t table_size(int64_t entries);

// From the keys, fills the fields after `points`. Returns the number of voxels, with no limit.
int64_t number_voxels(std::span<const Run> runs, Entries entries, uint32_t* table);

}  // namespace bevops::voxels

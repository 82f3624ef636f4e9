// How the threads of a warp work together.
#pragma once

#include "cuda/launch.cuh"

namespace bevops::gpu {

// Neighbouring threads of a warp that work on one item. There are 1 << shift of them.
struct Team {
  __device__ Team(int64_t block, int shift)
      : shift(shift),
        size(1 << shift),
        lane(thread_in_block() & (size - 1)),
        item(thread_in_grid(block) >> shift) {}

  // Of each of values.at, over lanes that are `first_step` or more apart, with the same bits in
  // each. The whole warp must call this.
  template <class Values>
  BEVOPS_LANEWISE Values sum(Values values, int first_step = 1) const {
    BEVOPS_NO_UNROLL
    for (int step = first_step; step < size; step *= 2) {
      BEVOPS_UNROLL
      for (auto& value : values.at) value += __shfl_xor_sync(kWholeWarp, value, step, kWarpSize);
    }
    return values;
  }

  int shift;
  int size;
  int lane;
  int64_t item;
};

// The smallest shift that gives `wanted` threads, or `most` if that is fewer.
inline int shift_for(int64_t wanted, int most) {
  int shift = 0;
  while ((1 << shift) < std::min<int64_t>(wanted, most)) ++shift;
  return shift;
}

// The place of the lowest set bit. There must be one.
BEVOPS_LANEWISE int lowest_bit(unsigned bits) { return __ffs(static_cast<int>(bits)) - 1; }

__device__ __forceinline__ uint32_t max_in_warp(uint32_t value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_max_sync(kWholeWarp, value);
#else
  for (int step = kWarpSize / 2; step > 0; step /= 2)
    value = std::max(value, __shfl_xor_sync(kWholeWarp, value, step, kWarpSize));
  return value;
#endif
}

struct Rank {
  int place;  // among the threads that vote yes
  int count;  // of those
};

// The whole block calls this, and must meet a barrier before it uses the shared `counts` again.
BEVOPS_LANEWISE Rank rank_in_block(bool yes, int (&counts)[kWarpsPerBlock]) {
  const int warp = thread_in_block() / kWarpSize;
  const unsigned votes = __ballot_sync(kWholeWarp, yes);
  if (thread_in_block() % kWarpSize == 0) counts[warp] = __popc(votes);
  __syncthreads();
  Rank rank{__popc(votes & ((1U << (thread_in_block() % kWarpSize)) - 1)), 0};
  for (int i = 0; i < kWarpsPerBlock; ++i) {
    rank.place += i < warp ? counts[i] : 0;
    rank.count += counts[i];
  }
  return rank;
}

// Calls visit(lane) in every lane, for each lane that votes yes.
template <class Visit>
BEVOPS_LANEWISE void for_each_voter(bool yes, Visit visit) {
  for (unsigned votes = __ballot_sync(kWholeWarp, yes); votes != 0; votes &= votes - 1)
    visit(lowest_bit(votes));
}

}  // namespace bevops::gpu

// The CPU plan of either pass of bev_pool. A task is a tile of the rows that the pass writes: cells
// in the forward pass, and features in the backward one. The other kind is its source.
#pragma once

#include "ops/segments/bev_pool/terms.h"

namespace bevops::pooling {

enum class SourceAccess : uint8_t {
  kInPlace,
  kPacked,   // every distinct row is copied: channels-last, padded, of the real type
  kFetched,  // each entry's row is copied so, because there are few entries
};

struct PoolPlan : Plan {
  Sizes sizes;
  TermsPlan terms;
  int64_t width = 1;  // the channels, padded
  int64_t tile_rows = 1;
  SourceAccess access = SourceAccess::kInPlace;
  // The source as the kernel sees it, with the channels last. Unless rows are fetched, a broadcast
  // axis is cut to 1, and `distinct_rows` then renumbers the entries' rows.
  ArraySpec source_spec;
  std::optional<JoinedAxes> distinct_rows;
  Split packing;  // a task is a tile here too

  NumberRegion source;
  Region<int64_t> picks;
  NumberRegion tile_scratch;  // one for every worker
};

void plan_forward(PoolPlan& plan, const Call& call, const Platform& platform);
void plan_backward(PoolPlan& plan, const Call& call, const Platform& platform);

}  // namespace bevops::pooling

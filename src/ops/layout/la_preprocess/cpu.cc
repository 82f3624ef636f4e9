// la_preprocess on the CPU. A task moves one tile of tokens by heads.
#include <algorithm>
#include <array>

#include "cpu/matrix.h"
#include "ops/layout/la_preprocess/problem.h"

namespace bevops::attention_layout {
namespace {

constexpr int64_t kTileShareOfFastMemory = 4;
// A tile takes only enough heads to read this much of each token. The fewer it takes, the sooner it
// fills a new page, while the system's zeros are still in cache.
constexpr int64_t kMinRunBytes = 256;
constexpr double kCyclesPerByte = 0.1;

struct Tiling {
  int64_t heads = 1;
  int64_t tokens = 1;
  int64_t channels = 1;
  Dims tiles;  // along batch, heads, tokens and channels
  int64_t first_task = 0;
};

struct LayoutPlan : Plan {
  std::array<Tiling, kArrays> tilings;
};

void plan(LayoutPlan& plan, const Call& call, const Platform& platform) {
  constexpr std::array<std::string_view, kArrays> kTokenAxes = {"query tokens", "key tokens",
                                                                "value tokens"};
  int64_t tasks = 0;
  double bytes = 0;
  for (int i = 0; i < kArrays; ++i) {
    const ArraySpec& output = call.outputs()[i];
    const int64_t element_bytes = size_of(call.input(i).dtype) + size_of(output.dtype);
    int64_t room = platform.fast_memory_bytes / kTileShareOfFastMemory / element_bytes;
    const auto take = [&room](int64_t wanted) {
      const int64_t taken = std::clamp<int64_t>(wanted, 1, room);
      room /= taken;
      return taken;
    };
    Tiling& tiling = plan.tilings.at(i);
    tiling.channels = take(output.shape[3]);
    const int64_t heads = ceil_div(kMinRunBytes, tiling.channels * size_of(call.input(i).dtype));
    tiling.heads = take(std::min(output.shape[1], heads));
    tiling.tokens = take(output.shape[2]);
    if (tiling.tokens == output.shape[2])
      tiling.heads *= take(ceil_div(output.shape[1], tiling.heads));
    tiling.tiles = {output.shape[0], ceil_div(output.shape[1], tiling.heads),
                    ceil_div(output.shape[2], tiling.tokens),
                    ceil_div(output.shape[3], tiling.channels)};
    tiling.first_task = tasks;
    tasks =
        checked_sum(tasks, tiling.tiles[0] * tiling.tiles[1] * tiling.tiles[2] * tiling.tiles[3]);
    bytes += approximate_product(output.elements(), element_bytes);
    plan.tile.push_back({kTokenAxes.at(i), tiling.tokens});
    plan.tile_bytes =
        std::max(plan.tile_bytes, tiling.heads * tiling.tokens * tiling.channels * element_bytes);
  }
  plan.variant = "tiled";
  plan.split = split_tasks(tasks, bytes * kCyclesPerByte, platform);
}

void move_tile(const ArrayView& input, const Array& output, const Tiling& tiling, int64_t tile) {
  const Dims& shape = output.spec.shape;
  const Dims& strides = output.spec.strides;
  const auto next = [&tile, &tiling](int axis) {
    return std::exchange(tile, tile / tiling.tiles[axis]) % tiling.tiles[axis];
  };
  const Range channels = piece(next(3), tiling.channels, shape[3]);
  const Range tokens = piece(next(2), tiling.tokens, shape[2]);
  const Range heads = piece(next(1), tiling.heads, shape[1]);
  const int64_t batch = tile;

  // A matrix of tokens for each head, or of heads for each token: whichever makes fewer of them.
  const auto move = [&](int64_t head, int64_t token, bool down_heads, int64_t rows) {
    const Matrix to =
        matrix_of(output, strides[down_heads ? 1 : 2], 1)
            .advanced((batch * strides[0]) + (head * strides[1]) + (token * strides[2]));
    if (token >= input.shape[1])
      return clear_matrix(to.from(0, channels.begin), {rows, channels.size()});
    const Dims& given = input.strides;
    const ConstMatrix from =
        matrix_of(input, given[down_heads ? 2 : 1], given[3])
            .advanced((batch * given[0]) + (token * given[1]) + (head * given[2]));
    copy_matrix(from.from(0, channels.begin), to.from(0, channels.begin), {rows, channels.size()});
  };
  const int64_t padding = std::clamp(input.shape[1], tokens.begin, tokens.end);
  const int64_t copied = padding - tokens.begin;
  const bool down_heads = copied < heads.size();
  for (int64_t token = tokens.begin; down_heads && token < padding; ++token)
    move(heads.begin, token, true, heads.size());
  for (int64_t head = heads.begin; head < heads.end; ++head) {
    if (!down_heads) move(head, tokens.begin, false, copied);
    if (padding < tokens.end) move(head, padding, false, tokens.end - padding);
  }
}

void run(const LayoutPlan& plan, Job& job) {
  job.for_each_task(plan.split, [&](int64_t /*worker*/, int64_t task) {
    int i = kArrays - 1;
    while (task < plan.tilings.at(i).first_task) --i;
    move_tile(job.input(i), job.outputs[i], plan.tilings.at(i),
              task - plan.tilings.at(i).first_task);
  });
}

}  // namespace

Backend cpu() { return make_backend<LayoutPlan, plan, run>(); }

}  // namespace bevops::attention_layout

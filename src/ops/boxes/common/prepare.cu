#include "ops/boxes/common/prepare.cuh"

#include "cuda/launch.cuh"

namespace bevops::gpu {
namespace {

struct PrepareBoxes {
  BoxList first, second;
  rotated::BoxReading reading;
  PreparedBox* prepared;

  __device__ void operator()(int64_t block) const {
    const int64_t i = thread_in_grid(block);
    if (i >= first.count + second.count) return;
    const BoxList& list = i < first.count ? first : second;
    const int64_t entry = i < first.count ? i : i - first.count;
    prepared[i] = prepare_box(reading, list.rows, list.order ? list.order[entry] : entry);
  }
};

}  // namespace

void prepare_boxes(const Job& job, const rotated::BoxReading& reading, PreparedBox* prepared,
                   const BoxList& first, const BoxList& second) {
  launch(job, PrepareBoxes{first, second, reading, prepared},
         blocks_for(first.count + second.count));
}

}  // namespace bevops::gpu

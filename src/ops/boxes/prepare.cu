#include "ops/boxes/prepare.cuh"

#include "cuda/launch.cuh"

namespace bevops::gpu {
namespace {

#include "ops/boxes/read.inc"

struct PrepareBoxes {
  BoxList first, second;
  rotated::BoxReading reading;
  PreparedBox* prepared;

  __device__ void operator()(int64_t block) const {
    const int64_t i = thread_in_grid(block);
    if (i >= first.count + second.count) return;
    const BoxList& list = i < first.count ? first : second;
    const int64_t entry = i < first.count ? i : i - first.count;
    auto row = load_box_row<double>(reading, list.rows, list.order ? list.order[entry] : entry);
    row.at[rotated::kAngle] =
        rotated::within_plain_angles(row.at[rotated::kAngle], reading.degrees);

    const auto narrow = [](double v) { return static_cast<float>(v); };
    const auto widen = [](float v) { return double{v}; };
    const SolidBox<double> wide{read_height(reading, row), read_box(reading, row)};
    prepared[i] = {
        {to_float_height(wide.height, narrow, widen), to_float_box(wide.box, narrow, widen)}, wide};
  }
};

}  // namespace

void prepare_boxes(const Job& job, const rotated::BoxReading& reading, PreparedBox* prepared,
                   const BoxList& first, const BoxList& second) {
  launch(job, PrepareBoxes{first, second, reading, prepared},
         blocks_for(first.count + second.count));
}

}  // namespace bevops::gpu

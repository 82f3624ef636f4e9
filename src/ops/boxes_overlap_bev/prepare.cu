#include "ops/boxes_overlap_bev/prepare.cuh"

#include "cuda/launch.cuh"

namespace bevops::gpu {
namespace {

struct PrepareBoxes {
  ConstMatrix a, b;
  int64_t count_a, count;
  box_overlap::BoxReading reading;
  PreparedBox* prepared;

  __device__ void operator()(int64_t block) const {
    const int64_t i = thread_in_grid(block);
    if (i >= count) return;
    const ConstMatrix row = i < count_a ? a.from(i) : b.from(i - count_a);
    const auto number = [&](int column) { return load<double>(row, 0, column); };
    const double angle =
        box_overlap::within_plain_angles(number(reading.angle_column), reading.degrees);
    const Box<double> box = read_box(reading, number(0), number(1), number(reading.extent_column),
                                     number(reading.extent_column + 1), angle);
    prepared[i] = {
        to_float_box(
            box, [](double v) { return static_cast<float>(v); }, [](float v) { return double{v}; }),
        box};
  }
};

}  // namespace

void prepare_boxes(const Job& job, Range of_a, Range of_b, PreparedBox* prepared) {
  const auto rows = [&job](int input, Range range) {
    const ArrayView& boxes = job.input(input);
    return matrix_of(boxes, boxes.strides[0], boxes.strides[1]).from(range.begin);
  };
  const box_overlap::BoxReading reading(job.call.options<BoxOverlapOptions>());
  const int64_t count = of_a.size() + of_b.size();
  launch(job, PrepareBoxes{rows(0, of_a), rows(1, of_b), of_a.size(), count, reading, prepared},
         blocks_for(count));
}

}  // namespace bevops::gpu

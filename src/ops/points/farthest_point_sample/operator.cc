#include "ops/points/farthest_point_sample/problem.h"

#include "core/fail.h"
#include "core/schema/declare.h"
#include "ops/registry.h"

namespace bevops {
namespace {

using namespace declare;
using namespace farthest;
using Options = FarthestPointOptions;

Schema schema() {
  const Size scenes = either("S", "B");
  return {
      .name = "farthest_point_sample",
      .inputs = {{"points", {"B", "N", "D"}, floats()},
                 scene_input("ptr", Size("S") + 1),
                 scene_input("counts", scenes),
                 scene_input("starts", scenes)},
      .attributes = {attribute("count", &Options::count, {.minimum = 0, .required = true}),
                     attribute("start", &Options::start, {.minimum = 0})},
      .outputs = {{"indices", {scenes, "count"}, fixed(DType::kInt64)}},
      .default_options = Options{},
  };
}

void check_arguments(const Call& call) {
  const std::string_view op = call.schema().name;
  const Dims& shape = call.input(kPoints).shape;
  if (call.inputs()[kPtr] && shape[0] != 1)
    fail(op, "points must have shape [N,D] beside ptr, got ", to_string(shape));
  if (const int64_t start = call.options<Options>().start; start != 0 && call.inputs()[kStarts])
    fail(op, "expected start or starts, got both");
  kCloud.check_arguments(call);
}

void check_data(const Call& call) {
  kCloud.check_data(call);
  const auto on_host = [&call](InputIndex input) {
    return !call.inputs()[input] || call.input(input).device.is_cpu();
  };
  const std::string_view op = call.schema().name;
  const Requests requests(call, call.inputs());
  // With no array of them, all scenes are alike.
  const bool differ = call.inputs()[kPtr] || call.inputs()[kCounts] || call.inputs()[kStarts];
  const int64_t scenes = std::min(call.outputs()[0].shape[0], differ ? INT64_MAX : 1);
  for (int64_t scene = 0; scene < scenes; ++scene) {
    if (on_host(kCounts) && !requests.count_is_valid(scene)) {
      fail(op, "counts must be from 0 to count = ", requests.row_length(), ", got ",
           requests.count(scene), " for scene ", scene);
    }
    if (on_host(kPtr) && on_host(kStarts) && !requests.start_is_valid(scene)) {
      fail(op, call.inputs()[kStarts] ? "starts" : "start", " must be from 0 to ",
           requests.scenes.points_in(scene).size() - 1, ", got ", requests.start(scene),
           " for scene ", scene);
    }
  }
}

}  // namespace

const Operator& farthest_point_sample_operator() {
  static const Operator op{schema(), check_arguments, check_data, cpu(), BEVOPS_IF_CUDA(cuda())};
  return op;
}

Call farthest_point_sample_call(const ArrayView& points, const Options& options,
                                const SampledScenes& scenes) {
  const ArrayView batch = lacks_batch(points) ? as_batch_of_one(points) : points;
  return {
      farthest_point_sample_operator(), {batch, scenes.ptr, scenes.counts, scenes.starts}, options};
}

}  // namespace bevops

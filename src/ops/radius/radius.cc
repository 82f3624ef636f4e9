#include "ops/radius/radius.h"

#include "core/declare.h"
#include "core/fail.h"
#include "ops/registry.h"

namespace bevops {
namespace {

using namespace declare;
using namespace neighbors;
using Options = RadiusOptions;

// Searches carry a point's index in a lane as wide as a float.
constexpr int64_t kMaxPoints = std::numeric_limits<int32_t>::max();

Schema schema(std::string_view name, bool needs_cap, std::vector<Output> outputs) {
  const auto scene_input = [](std::string_view input, const char* size) {
    return Input{input, {size}, integers(), /*optional=*/true, /*metadata=*/true};
  };
  return {
      .name = name,
      .inputs = {{"x", {"Nx", "D"}, floats()},
                 {"y", {"Ny", "D"}, floats()},
                 scene_input("ptr_x", "B+1"),
                 scene_input("ptr_y", "B+1"),
                 scene_input("batch_x", "Nx"),
                 scene_input("batch_y", "Ny")},
      .attributes = {attribute("r", &Options::r, {.minimum = 0, .required = true}),
                     attribute("max_num_neighbors", &Options::max_num_neighbors,
                               {.minimum = 0, .required = needs_cap}),
                     choice("keep", &Options::keep, {"first", "nearest"})},
      .outputs = std::move(outputs),
      .default_options = Options{},
  };
}

void check_arguments(const Call& call) {
  const auto& [op, names] = std::tie(call.schema().name, call.schema().inputs);
  const auto given = [&call](int index) { return call.inputs()[index].has_value(); };
  for (const int side : {kX, kY}) {
    const int other = kX + kY - side;
    if (given(kPtrX + side) && given(kBatchX + side)) {
      fail(op, "expected ", names[kPtrX + side].name, " or ", names[kBatchX + side].name,
           ", got both");
    }
    if (!given(kPtrX + side) && !given(kBatchX + side) &&
        (given(kPtrX + other) || given(kBatchX + other))) {
      fail(op, "expected ", names[kPtrX + side].name, " or ", names[kBatchX + side].name, " since ",
           names[other].name, " has scenes, got neither");
    }
    if (given(kPtrX + side) && call.input(kPtrX + side).shape[0] == 0) {
      fail(op, names[kPtrX + side].name, " must hold at least the offset 0, got shape [0]");
    }
    if (call.input(side).shape[0] > kMaxPoints) {
      fail(op, names[side].name, " must have at most ", kMaxPoints, " points, got ",
           call.input(side).shape[0]);
    }
  }
}

void check_scenes(const Call& call) {
  for (const InputIndex side : {kX, kY}) {
    const bool by_offsets = call.inputs()[kPtrX + side].has_value();
    const int input = (by_offsets ? kPtrX : kBatchX) + side;
    if (const auto& array = call.inputs()[input]; !array || !array->device.is_cpu()) continue;
    const SceneIndex scenes = scenes_of(call.inputs(), side);
    const int64_t last_scene = scenes_of(call.inputs(), side == kX ? kY : kX).last_scene();
    for (int64_t i = 0; i < scenes.entries(); ++i) {
      if (scenes.entry_is_valid(i, last_scene)) continue;
      const std::string ids = last_scene == INT64_MAX ? "be sorted and not negative"
                                                      : concat("be sorted, from 0 to ", last_scene);
      fail(call.schema().name, call.schema().inputs[input].name, " must ",
           by_offsets ? concat("rise from 0 to ", call.input(side).shape[0]) : ids, ", got ",
           scenes.entry(i), " at index ", i, i > 0 ? concat(" after ", scenes.entry(i - 1)) : "");
    }
  }
}

Operator make_operator(Schema declared) {
  return {std::move(declared), check_arguments, check_scenes, cpu(), BEVOPS_IF_CUDA(cuda())};
}

Call make_call(const Operator& op, const ArrayView& x, const ArrayView& y, const Options& options,
               const Scenes& scenes) {
  return {op, {x, y, scenes.ptr_x, scenes.ptr_y, scenes.batch_x, scenes.batch_y}, options};
}

}  // namespace

const Operator& radius_operator() {
  static const Operator op = make_operator(
      schema("radius", false, {{"edges", {2, data_dependent("E")}, fixed(DType::kInt64)}}));
  return op;
}

const Operator& radius_padded_operator() {
  static const Operator op =
      make_operator(schema("radius_padded", true,
                           {{"indices", {"Ny", "max_num_neighbors"}, fixed(DType::kInt64)},
                            {"counts", {"Ny"}, fixed(DType::kInt64)}}));
  return op;
}

Call radius_call(const ArrayView& x, const ArrayView& y, const Options& options,
                 const Scenes& scenes) {
  return make_call(radius_operator(), x, y, options, scenes);
}

Call radius_padded_call(const ArrayView& x, const ArrayView& y, const Options& options,
                        const Scenes& scenes) {
  return make_call(radius_padded_operator(), x, y, options, scenes);
}

}  // namespace bevops

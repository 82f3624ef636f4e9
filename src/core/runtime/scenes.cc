#include "core/runtime/scenes.h"

#include "core/fail.h"
#include "core/schema/declare.h"

namespace bevops {

SceneIndex CloudInputs::scenes(const Call::Inputs& inputs) const {
  const Dims& shape = inputs[points].value().shape;
  const int64_t size = shape[shape.size() - 2];
  if (const auto& given = inputs[offsets]) return SceneIndex::by_offsets(size, *given);
  if (ids && inputs[*ids]) return SceneIndex::by_ids(size, inputs[*ids].value());
  return SceneIndex::of_equal_size(shape.size() == 2 ? 1 : shape[0], size);
}

bool CloudInputs::has_scenes(const Call& call) const {
  return call.inputs()[offsets] || (ids && call.inputs()[*ids]);
}

void CloudInputs::check_arguments(const Call& call) const {
  const Schema& schema = call.schema();
  if (call.inputs()[offsets]) {
    const std::string_view name = schema.inputs[offsets].name;
    if (ids && call.inputs()[*ids])
      fail(schema.name, "expected ", name, " or ", schema.inputs[*ids].name, ", got both");
    if (call.input(offsets).shape[0] == 0)
      fail(schema.name, name, " must hold at least the offset 0, got shape [0]");
  }
  check_point_count(call, points, scenes(call.inputs()).points());
}

void CloudInputs::check_data(const Call& call, int64_t last_scene) const {
  if (!has_scenes(call) || !call.input(given(call)).device.is_cpu()) return;
  const SceneIndex index = scenes(call.inputs());
  for (int64_t i = 0; i < index.entries(); ++i) {
    if (!index.entry_is_valid(i, last_scene))
      fail_on_entry(call, last_scene, i, [&](int64_t at) { return index.entry(at); });
  }
}

void CloudInputs::fail_on_entry(const Call& call, int64_t last_scene, int64_t i,
                                const std::function<int64_t(int64_t)>& entry) const {
  const std::string sorted = last_scene == INT64_MAX ? "be sorted and not negative"
                                                     : concat("be sorted, from 0 to ", last_scene);
  fail(call.schema().name, call.schema().inputs[given(call)].name, " must ",
       given(call) == offsets ? concat("rise from 0 to ", scenes(call.inputs()).points()) : sorted,
       ", got ", entry(i), " at index ", i, i > 0 ? concat(" after ", entry(i - 1)) : "");
}

Input scene_input(std::string_view name, const Size& length) {
  return {name, {length}, declare::integers(), /*optional=*/true, /*metadata=*/true};
}

void check_point_count(const Call& call, int input, int64_t points) {
  if (points <= kMaxPoints) return;
  fail(call.schema().name, call.schema().inputs[input].name, " must have at most ", kMaxPoints,
       " points, got ", points);
}

}  // namespace bevops

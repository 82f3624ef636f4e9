#include "ops/voxels/voxelize/problem.h"

#include <bit>

#include "core/fail.h"
#include "core/schema/declare.h"
#include "ops/registry.h"

namespace bevops {
namespace {

using namespace declare;
using namespace voxels;

// One bit of a 64-bit key is left for the points outside.
constexpr int kMaxKeyBits = 63;

// One number of the grid's two arrays.
template <size_t kSize>
Attribute element(std::string_view name, std::array<double, kSize> VoxelGrid::* array, int index) {
  return {
      .name = name,
      .kind = Attribute::Kind::kReal,
      .required = true,
      .get = [=](const AnyOptions& options) -> Attribute::Value {
        return (options.as<Options>().grid.*array)[index];
      },
      .set =
          [=](AnyOptions& options, const Attribute::Value& value) {
            (options.as<Options>().grid.*array)[index] = std::get<double>(value);
          },
  };
}

Output coords(const Size& rows) {
  return {"coords", if_flag("in_scenes", {rows, 4}, {rows, 3}), fixed(DType::kInt32)};
}

Schema schema(std::string_view name, const std::vector<Attribute>& limits,
              std::vector<Output> outputs) {
  std::vector<Attribute> attributes;
  int index = 0;
  for (const char* size : {"size_x", "size_y", "size_z"})
    attributes.push_back(element(size, &VoxelGrid::voxel_size, index++));
  index = 0;
  for (const char* bound : {"low_x", "low_y", "low_z", "high_x", "high_y", "high_z"})
    attributes.push_back(element(bound, &VoxelGrid::point_range, index++));
  attributes.insert(attributes.end(), limits.begin(), limits.end());
  attributes.push_back(attribute("in_scenes", &Options::in_scenes));
  return {name,
          {{"points", {"N", "F"}, floats()}, scene_input("ptr", "B+1"), scene_input("batch", "N")},
          std::move(attributes),
          std::move(outputs),
          Options{}};
}

void check_grid(std::string_view op, const VoxelGrid& grid) {
  for (int axis = 0; axis < kAxes; ++axis) {
    const char name = "xyz"[axis];
    const double size = grid.voxel_size[axis];
    if (size <= 0 || !std::isfinite(size))
      fail(op, "voxel_size must be positive and finite, got ", size, " along ", name);
    if (const double cells = cells_along(grid, axis); cells >= 1 && cells <= INT32_MAX) continue;
    fail(op, "point_range must span from 1 to ", INT32_MAX, " voxels, got ", grid.point_range[axis],
         " to ", grid.point_range[kAxes + axis], " in steps of ", size, " along ", name);
  }
}

void check_arguments(const Call& call) {
  const std::string_view op = call.schema().name;
  const auto& options = call.options<Options>();
  if (const Dims& shape = call.input(kPoints).shape; shape[1] < kAxes)
    fail(op, "points must have at least the 3 columns x, y and z, got ", to_string(shape));
  cloud_of(call).check_arguments(call);
  if (options.in_scenes != cloud_of(call).has_scenes(call)) {
    fail(op, "in_scenes must say whether ptr or batch is given, got ", std::boolalpha,
         options.in_scenes);
  }
  check_grid(op, options.grid);
  if (const int bits = KeyLayout(options.grid).bits();
      bits > kMaxKeyBits && !is_coords_only(call)) {
    fail(op, "point_range must span a grid whose three coordinates fit ", kMaxKeyBits,
         " bits together, got ", bits);
  }
}

Operator make_operator(Form form, Schema declared) {
  declared.inputs[kPoints].differentiable = form != Form::kCoords;
  const auto check_data = [](const Call& call) { cloud_of(call).check_data(call, kLastScene); };
  return {std::move(declared), check_arguments, check_data, cpu(), BEVOPS_IF_CUDA(cuda()), form};
}

Schema schema_of_voxels(std::string_view name, const Size& rows) {
  const Limits limits{.minimum = 0, .required = true};
  return schema(name,
                {attribute("max_points", &Options::max_points, limits),
                 attribute("max_voxels", &Options::max_voxels, limits)},
                {{"voxels", {rows, "max_points", "F"}, type_of("points")},
                 coords(rows),
                 {"counts", {rows}, fixed(DType::kInt64)}});
}

Call make_call(const Operator& op, const ArrayView& points, const VoxelGrid& grid,
               const VoxelLimits& limits, const CloudScenes& scenes) {
  return {op,
          {points, scenes.ptr, scenes.batch},
          Options{grid, limits.max_points, limits.max_voxels, scenes.ptr || scenes.batch}};
}

}  // namespace

KeyLayout::KeyLayout(const VoxelGrid& grid) {
  for (int axis = 0; axis < kAxes; ++axis) {
    const auto last = static_cast<uint32_t>(cells_along(grid, axis) - 1);
    first_bit[axis + 1] = first_bit[axis] + std::bit_width(last);
  }
}

const Operator& voxelize_operator() {
  static const Operator op =
      make_operator(Form::kVoxels, schema_of_voxels("voxelize", data_dependent("V")));
  return op;
}

const Operator& voxelize_padded_operator() {
  static const Operator op = [] {
    Schema padded = schema_of_voxels("voxelize_padded", either("B", 1) * "max_voxels");
    padded.inputs = {padded.inputs[kPoints], scene_input("ptr", Size("B") + 1)};
    padded.outputs.push_back(real_rows());
    return make_operator(Form::kPadded, std::move(padded));
  }();
  return op;
}

const Operator& voxel_coords_operator() {
  static const Operator op =
      make_operator(Form::kCoords, schema("voxel_coords", {}, {coords("N")}));
  return op;
}

Call voxelize_call(const ArrayView& points, const VoxelGrid& grid, const VoxelLimits& limits,
                   const CloudScenes& scenes) {
  return make_call(voxelize_operator(), points, grid, limits, scenes);
}

Call voxelize_padded_call(const ArrayView& points, const VoxelGrid& grid, const VoxelLimits& limits,
                          const std::optional<ArrayView>& ptr) {
  return {voxelize_padded_operator(),
          {points, ptr},
          Options{grid, limits.max_points, limits.max_voxels, ptr.has_value()}};
}

Call voxel_coords_call(const ArrayView& points, const VoxelGrid& grid, const CloudScenes& scenes) {
  return make_call(voxel_coords_operator(), points, grid, {}, scenes);
}

}  // namespace bevops

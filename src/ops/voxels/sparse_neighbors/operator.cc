#include <numeric>

#include "core/schema/declare.h"
#include "ops/registry.h"
#include "ops/voxels/common/table.h"
#include "ops/voxels/sparse_neighbors/problem.h"

namespace bevops {
namespace {

using namespace declare;
using namespace sparse::sites;
using Options = SparseNeighborsOptions;

// The sizes are the table's, if the layer is not submanifold.
Schema schema(std::string_view name, const Size& strided_rows, const Size& strided_taps) {
  // So that no product of two overflows, and coordinates fit int32.
  const Limits given{1, INT32_MAX, true};
  const Size rows = by_choice("kind", {"N", strided_rows, strided_rows});
  const Size taps = by_choice("kind", {product_of("kernel_size"), strided_taps, strided_taps});
  return {
      .name = name,
      .inputs = {{"coords", {"N", "1+D"}, integers()}},
      .attributes = {integer_list("shape", &Options::shape, 0, given),
                     integer_list("kernel_size", &Options::kernel_size, 0, given),
                     choice("kind", &Options::kind, {"submanifold", "regular", "transposed"}),
                     integer_list("stride", &Options::stride, 0, {1, INT32_MAX}),
                     integer_list("padding", &Options::padding, 0, {0, INT32_MAX}),
                     integer_list("dilation", &Options::dilation, 0, {1, INT32_MAX}),
                     integer_list("output_padding", &Options::output_padding, 0, {0, INT32_MAX})},
      .outputs = {{"out_coords", {rows, "1+D"}, type_of("coords")},
                  {"neighbors", {rows, taps}, fixed(DType::kInt64)}},
      .default_options = Options{},
  };
}

int64_t along(const Dims& list, int axis) { return list[list.size() == 1 ? 0 : axis]; }

// A size is 0 or less if the kernel does not fit.
Dims output_shape(const Options& options) {
  if (options.kind == SparseKind::kSubmanifold) return options.shape;
  Dims shape;
  for (int axis = 0; axis < options.shape.size(); ++axis) {
    const int64_t stride = along(options.stride, axis);
    const int64_t overhang = (along(options.dilation, axis) * (options.kernel_size[axis] - 1)) -
                             (2 * along(options.padding, axis));
    const int64_t last = options.shape[axis] - 1;
    if (options.kind == SparseKind::kTransposed) {
      shape.push_back((last * stride) + overhang + along(options.output_padding, axis) + 1);
    } else {
      shape.push_back(last < overhang ? 0 : ((last - overhang) / stride) + 1);
    }
  }
  return shape;
}

void check_arguments(const Call& call) {
  const std::string_view name = call.schema().name;
  const auto& options = call.options<Options>();
  if (is_padded(call) && options.kind != SparseKind::kSubmanifold && options.max_rows < 1)
    fail(name, "max_rows must be at least 1 for this kind, got ", options.max_rows);
  const Dims& given = call.input(kCoords).shape;
  const int64_t axes = given[1] - 1;
  if (axes < 1 || axes > kMaxAxes) {
    fail(name, "coords must have a scene and from 1 to ", kMaxAxes, " coordinates, got shape ",
         to_string(given));
  }
  check_point_count(call, kCoords, given[0]);
  for (const Attribute& attribute : call.schema().attributes) {
    if (attribute.kind != Attribute::Kind::kIntegers) continue;
    const Dims list = std::get<Dims>(attribute.get(options));
    if (list.size() == axes || (list.size() == 1 && !attribute.required)) continue;
    fail(name, attribute.name, " must have ", axes, " numbers like coords, got ", to_string(list));
  }
  double taps = 1;
  for (const int64_t size : options.kernel_size) taps *= static_cast<double>(size);
  if (taps > sparse::kMaxTaps) {
    fail(name, "kernel_size must have at most ", sparse::kMaxTaps, " taps, got ",
         to_string(options.kernel_size));
  }
  for (const Dims& shape : {options.shape, output_shape(options)}) {
    if (std::ranges::any_of(shape, [](int64_t size) { return size < 1 || size > INT32_MAX; })) {
      fail(name, "kernel_size and padding must leave sizes from 1 to ", INT32_MAX, ", got ",
           to_string(shape));
    }
    if (KeyLayout(shape).scene_shift > kKeyBits)
      fail(name, "shape must have coordinates that fit ", kKeyBits, " bits together, got ",
           to_string(shape));
  }
  // Sorts count the outputs that each row may feed in 32 bits.
  if (const Window window(call); !window.submanifold && given[0] > UINT32_MAX / window.fan) {
    fail(name, "coords must have at most ", UINT32_MAX / window.fan, " rows for this kernel, got ",
         given[0]);
  }
}

Operator make_operator(Form form, Schema declared) {
  return {std::move(declared), check_arguments, nullptr, cpu(), BEVOPS_IF_CUDA(cuda()), form};
}

}  // namespace

Window::Window(const Call& call) {
  const auto& options = call.options<Options>();
  padded = is_padded(call);
  submanifold = options.kind == SparseKind::kSubmanifold;
  transposed = options.kind == SparseKind::kTransposed;
  input = KeyLayout(options.shape);
  output = KeyLayout(output_shape(options));
  last_scene = (kNoKey >> std::max(input.scene_shift, output.scene_shift)) - 1;
  for (int i = 0; i < input.axes; ++i) {
    Axis& axis = axes[i];
    axis.taps = options.kernel_size[i];
    axis.dilation = along(options.dilation, i);
    axis.stride = submanifold ? 1 : along(options.stride, i);
    axis.padding = submanifold ? axis.taps / 2 * axis.dilation : along(options.padding, i);
    const auto stride = static_cast<uint64_t>(axis.stride);
    axis.stride_shift = std::has_single_bit(stride) ? std::countr_zero(stride) : -1;
    const int64_t period = transposed ? 1 : axis.stride / std::gcd(axis.stride, axis.dilation);
    axis.fan = ceil_div(axis.taps, period);
    taps *= axis.taps;
    fan *= axis.fan;
    centre_tap = (centre_tap * axis.taps) + (axis.taps / 2);
  }
}

void sparse::sites::fail_on_row(const Call& call, int64_t row) {
  fail(call.schema().name, "coords must have a scene from 0 to ", Window(call).last_scene,
       " and lie within shape ", to_string(call.options<Options>().shape), ", but row ", row,
       " does not");
}

const Operator& sparse_neighbors_operator() {
  static const Operator op = make_operator(
      Form::kExact, schema("sparse_neighbors", data_dependent("M"), data_dependent("K")));
  return op;
}

const Operator& sparse_neighbors_padded_operator() {
  static const Operator op = [] {
    Schema padded = schema("sparse_neighbors_padded", "max_rows", product_of("kernel_size"));
    padded.attributes.push_back(attribute("max_rows", &Options::max_rows, {0, INT32_MAX}));
    padded.outputs.push_back(real_rows());
    return make_operator(Form::kPadded, std::move(padded));
  }();
  return op;
}

Call sparse_neighbors_call(const ArrayView& coords, const Options& options) {
  return {sparse_neighbors_operator(), {coords}, options};
}

SparseNeighbors sparse_neighbors(const ArrayView& coords, const Options& options,
                                 const Context& context) {
  const auto outputs = sparse_neighbors_call(coords, options).run(context);
  return {outputs[kOutCoords], output_shape(options), outputs[kNeighbors]};
}

Call sparse_neighbors_padded_call(const ArrayView& coords, const Options& options) {
  return {sparse_neighbors_padded_operator(), {coords}, options};
}

PaddedSparseNeighbors sparse_neighbors_padded(const ArrayView& coords, const Options& options,
                                              const Context& context) {
  const auto outputs = sparse_neighbors_padded_call(coords, options).run(context);
  return {{outputs[kOutCoords], output_shape(options), outputs[kNeighbors]}, outputs[kCount]};
}

}  // namespace bevops

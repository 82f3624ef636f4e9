#include <array>

#include "core/fail.h"
#include "core/runtime/scenes.h"
#include "core/schema/declare.h"
#include "ops/registry.h"
#include "ops/segments/scatter/problem.h"

namespace bevops {
namespace {

using namespace declare;
using namespace scattering;

// An array of any rank, for which shape_of(rest) is given the sizes after the first.
template <class ShapeOf>
Shape of_any_rank(ShapeOf shape_of) {
  constexpr std::array kAxes = {"C1", "C2", "C3", "C4", "C5", "C6", "C7"};
  std::vector<Shape> alternatives;
  for (size_t rest = 0; rest <= kAxes.size(); ++rest) {
    alternatives.push_back(shape_of([&](const Size& rows) {
      Shape shape{rows};
      shape.sizes.insert(shape.sizes.end(), kAxes.begin(), kAxes.begin() + rest);
      return shape;
    }));
  }
  return by_rank(std::move(alternatives));
}

Shape rows(const Size& count) {
  return of_any_rank([&](auto with_rows) { return with_rows(count); });
}

template <class Options>
Attribute size() {
  return attribute("size", &Options::size, {.minimum = 0});
}

template <class Options>
Schema reduction_schema(std::string_view name, const Input& index, const Shape& result) {
  Schema schema{
      .name = name,
      .inputs = {differentiable({"values", rows("N"), numbers()}), index},
      .attributes = {choice("reduce", &Options::reduce, {"max", "sum", "mean", "min"})},
      .outputs = {{"reduced", result, type_of("values")},
                  {"indices", if_flag("return_indices", result, {0}), fixed(DType::kInt64)}},
      .default_options = Options{}};
  if constexpr (requires { &Options::size; }) schema.attributes.push_back(size<Options>());
  schema.attributes.push_back(attribute("return_indices", &Options::return_indices));
  return schema;
}

Schema scatter_schema() {
  return reduction_schema<ScatterOptions>(
      "scatter", {"index", {"N"}, integers()}, of_any_rank([](auto with_rows) {
        return if_flag("size", with_rows("size"), with_rows(data_dependent("G")));
      }));
}

Schema segment_schema() {
  return reduction_schema<SegmentOptions>(
      "segment", {.name = "ptr", .shape = {Size("G") + 1}, .types = integers(), .metadata = true},
      rows("G"));
}

template <class Options>
Schema backward_schema(Schema forward, std::string_view name) {
  forward.inputs[0].types = floats();
  forward.attributes.pop_back();  // return_indices
  return backward_of(std::move(forward), name,
                     {{"values", "grad_values", attribute("values_grad", &Options::values_grad)}});
}

Schema softmax_schema(std::string_view name, const std::vector<std::string_view>& inputs,
                      std::string_view output) {
  Schema schema{.name = name,
                .attributes = {size<ScatterSoftmaxOptions>()},
                .outputs = {{output, rows("N"), type_of(inputs.back())}},
                .default_options = ScatterSoftmaxOptions{}};
  for (const std::string_view input : inputs)
    schema.inputs.push_back(differentiable({input, rows("N"), floats()}));
  schema.inputs.push_back({"index", {"N"}, integers()});
  return schema;
}

template <class Options>
Settings settings_of(const Call& call) {
  const auto& options = call.options<Options>();
  Settings settings{.options = options};
  if constexpr (requires { options.reduce; }) settings.reduce = options.reduce;
  if constexpr (requires { options.size; }) settings.size = options.size;
  return settings;
}

template <class Options>
void check_arguments(const Call& call) {
  const Form& inputs = form(call);
  check_point_count(call, inputs.values, call.input(inputs.values).shape[0]);
  if (inputs.by_offsets && call.input(inputs.index).shape[0] == 0)
    fail(call.schema().name, "ptr must have at least 1 offset, got 0");
  if constexpr (requires { &Options::return_indices; }) {
    const auto& options = call.options<Options>();
    if (options.return_indices && !is_extreme(options.reduce)) {
      fail(call.schema().name, "return_indices needs a reduce of min or max, got ",
           options.reduce == Reduction::kSum ? "sum" : "mean");
    }
  }
}

// A kernel checks an index, on all its threads, unless the result is empty and none runs.
void check_data(const Call& call) {
  const Form& inputs = form(call);
  if (!call.input(inputs.index).device.is_cpu()) return;
  const IndexVector index(call.input(inputs.index));
  const int64_t rows = call.input(inputs.values).shape[0];
  if (inputs.by_offsets) {
    for (int64_t i = 0; i < index.size; ++i) {
      if (is_valid_offset(index, i, rows)) continue;
      fail(call.schema().name, "ptr must rise and stay from 0 to ", rows, ", got ", index[i],
           " at index ", i);
    }
  } else if (std::ranges::count(call.outputs()[0].shape, 0) > 0) {
    if (const auto size = inputs.settings(call).size) check_index(call, index, {0, rows}, *size);
  }
}

template <class Options>
Operator make_operator(Schema schema, Backend cpu, Backend cuda) {
  return with_form<Form>({std::move(schema), check_arguments<Options>, check_data, cpu, cuda},
                         &settings_of<Options>);
}

}  // namespace

const Operator& scatter_operator() {
  static const Operator op =
      make_operator<ScatterOptions>(scatter_schema(), cpu_reduce(), BEVOPS_IF_CUDA(cuda_reduce()));
  return op;
}

const Operator& scatter_backward_operator() {
  static const Operator op = make_operator<ScatterOptions>(
      backward_schema<ScatterOptions>(scatter_schema(), "scatter_backward"), cpu_spread(),
      BEVOPS_IF_CUDA(cuda_spread()));
  return op;
}

const Operator& segment_operator() {
  static const Operator op =
      make_operator<SegmentOptions>(segment_schema(), cpu_reduce(), BEVOPS_IF_CUDA(cuda_reduce()));
  return op;
}

const Operator& segment_backward_operator() {
  static const Operator op = make_operator<SegmentOptions>(
      backward_schema<SegmentOptions>(segment_schema(), "segment_backward"), cpu_spread(),
      BEVOPS_IF_CUDA(cuda_spread()));
  return op;
}

const Operator& scatter_softmax_operator() {
  static const Operator op =
      make_operator<ScatterSoftmaxOptions>(softmax_schema("scatter_softmax", {"values"}, "output"),
                                           cpu_softmax(), BEVOPS_IF_CUDA(cuda_softmax()));
  return op;
}

const Operator& scatter_softmax_backward_operator() {
  static const Operator op = make_operator<ScatterSoftmaxOptions>(
      softmax_schema("scatter_softmax_backward", {"grad", "output"}, "grad_values"), cpu_softmax(),
      BEVOPS_IF_CUDA(cuda_softmax()));
  return op;
}

Call scatter_call(const ArrayView& values, const ArrayView& index, const ScatterOptions& options) {
  return {scatter_operator(), {values, index}, options};
}

Call scatter_backward_call(const ArrayView& grad, const ArrayView& values, const ArrayView& index,
                           const ScatterOptions& options) {
  return {scatter_backward_operator(), {grad, values, index}, options};
}

Call segment_call(const ArrayView& values, const ArrayView& ptr, const SegmentOptions& options) {
  return {segment_operator(), {values, ptr}, options};
}

Call segment_backward_call(const ArrayView& grad, const ArrayView& values, const ArrayView& ptr,
                           const SegmentOptions& options) {
  return {segment_backward_operator(), {grad, values, ptr}, options};
}

Call scatter_softmax_call(const ArrayView& values, const ArrayView& index,
                          const ScatterSoftmaxOptions& options) {
  return {scatter_softmax_operator(), {values, index}, options};
}

Call scatter_softmax_backward_call(const ArrayView& grad, const ArrayView& output,
                                   const ArrayView& index, const ScatterSoftmaxOptions& options) {
  return {scatter_softmax_backward_operator(), {grad, output, index}, options};
}

}  // namespace bevops

#include "ops/layout/la_preprocess/problem.h"

#include "core/schema/declare.h"
#include "ops/registry.h"

namespace bevops {
namespace {

using namespace declare;
using Options = LaPreprocessOptions;

Schema schema() {
  const std::vector types = {DType::kFloat16, DType::kBFloat16, DType::kFloat32};
  const OutputType half = type_named_by("dtype");
  return {
      .name = "la_preprocess",
      .inputs = {differentiable({"query", {"B", "Sq", "Nq", "Dq"}, types}),
                 differentiable({"key", {"B", "Sk", "Nk", "Dk"}, types}),
                 differentiable({"value", {"B", "Sv", "Nv", "Dv"}, types})},
      .attributes = {attribute("align_len", &Options::align_len, {.minimum = 1}),
                     choice("dtype", &Options::dtype, {"float16", "bfloat16"})},
      .outputs = {{"out_query", {"B", "Nq", rounded_up("Sq", "align_len"), "Dq"}, half},
                  {"out_key", {"B", "Nk", rounded_up("Sk", "align_len"), "Dk"}, half},
                  {"out_value", {"B", "Nv", rounded_up("Sv", "align_len"), "Dv"}, half}},
      .default_options = Options{},
  };
}

}  // namespace

const Operator& la_preprocess_operator() {
  static const Operator op{
      .schema = schema(),
      .cpu = attention_layout::cpu(),
      .cuda = BEVOPS_IF_CUDA(attention_layout::cuda()),
  };
  return op;
}

Call la_preprocess_call(const ArrayView& query, const ArrayView& key, const ArrayView& value,
                        const Options& options) {
  return {la_preprocess_operator(), {query, key, value}, options};
}

}  // namespace bevops

#include "core/schema/infer.h"

#include <algorithm>

namespace bevops {

void check_type(const Schema& schema, const Input& input, DType dtype) {
  if (std::ranges::find(input.types, dtype) != input.types.end()) return;
  fail_as(Error::Kind::kType, schema.name, input.name, " must be ",
          join(input.types, " or ", name_of), ", got ", name_of(dtype));
}

void fail_to_bind(const Schema& schema, std::string_view size) {
  const auto has_size = [size](const Input& input) { return mentions(input.shape, size); };
  fail_as(Error::Kind::kType, schema.name, std::ranges::find_if(schema.inputs, has_size)->name,
          " must be an array since a result has its size ", size, ", got none");
}

}  // namespace bevops

// Arrays of any layout, holding plausible numbers with a few hostile ones.
#pragma once

#include <span>

#include "bevops/array.h"
#include "dice.h"

namespace bevops::fuzz {

// Its memory ends where its elements do, so that AddressSanitizer sees any overrun. Integers are
// often indices into, or offsets through, one of `sizes`; `name` hints at what else they may be.
Array draw_array(Dice& dice, std::string_view name, const ArraySpec& spec,
                 std::span<const int64_t> sizes);

// Makes the first number of each row of a real array an index below `size`.
void put_indices_first(Dice& dice, const Array& array, int64_t size);

}  // namespace bevops::fuzz

#pragma once

#include <cstddef>

namespace bevops {

// Makes the first touch of host memory cheaper, if all of it will be used.
void advise_huge_pages(void* data, size_t bytes);

}  // namespace bevops

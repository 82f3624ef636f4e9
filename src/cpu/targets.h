#pragma once

namespace bevops {

// Of the current vector target.
int vector_bytes();

}  // namespace bevops

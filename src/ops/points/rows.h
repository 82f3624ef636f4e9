// Gives CUDA files rows_of, which is in core/layout.h.
#pragma once

#include "core/planning.h"

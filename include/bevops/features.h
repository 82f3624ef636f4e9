// The operators on feature maps and tokens.
#pragma once

#include "bevops/geometric_kernel_attention.h"
#include "bevops/grid_sample.h"
#include "bevops/la_preprocess.h"

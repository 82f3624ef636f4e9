// The operators on feature maps and tokens.
#pragma once

#include "bevops/bev_pool.h"
#include "bevops/deformable_aggregation.h"
#include "bevops/geometric_kernel_attention.h"
#include "bevops/grid_sample.h"
#include "bevops/la_preprocess.h"
#include "bevops/ms_deform_attn.h"

// Reading images and feature pyramids at given positions.
#pragma once

#include "bevops/deform_conv2d.h"
#include "bevops/deformable_aggregation.h"
#include "bevops/geometric_kernel_attention.h"
#include "bevops/grid_sample.h"
#include "bevops/ms_deform_attn.h"
#include "bevops/roi_align.h"

// Every operator.
#pragma once

#include "bevops/boxes_overlap_bev.h"
#include "bevops/geometric_kernel_attention.h"
#include "bevops/grid_sample.h"
#include "bevops/la_preprocess.h"
#include "bevops/radius.h"

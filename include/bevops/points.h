// The operators on point clouds.
#pragma once

#include "bevops/farthest_point_sample.h"
#include "bevops/knn.h"
#include "bevops/radius.h"
#include "bevops/voxel_reduce.h"
#include "bevops/voxelize.h"

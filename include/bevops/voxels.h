// Points into voxels.
#pragma once

#include "bevops/sparse_conv.h"
#include "bevops/sparse_neighbors.h"
#include "bevops/sparse_pool.h"
#include "bevops/voxel_reduce.h"
#include "bevops/voxelize.h"

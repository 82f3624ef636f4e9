// Points into voxels.
#pragma once

#include "bevops/voxel_reduce.h"
#include "bevops/voxelize.h"

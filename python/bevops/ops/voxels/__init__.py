"""Points into voxels."""

from bevops.ops.voxels.voxel_reduce import *
from bevops.ops.voxels.voxelize import *

"""Points into voxels."""

from bevops.ops.voxels.sparse_conv import *
from bevops.ops.voxels.sparse_neighbors import *
from bevops.ops.voxels.sparse_neighbors_padded import *
from bevops.ops.voxels.sparse_pool import *
from bevops.ops.voxels.voxel_reduce import *
from bevops.ops.voxels.voxelize import *
from bevops.ops.voxels.voxelize_padded import *

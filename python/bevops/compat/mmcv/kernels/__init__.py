"""The entry points of `mmcv._ext`, for code that calls them. Most fill their caller's tensors.

They have mmcv's argument names, but do not read sizes that the tensors already have, nor scratch.
"""

from bevops.compat.mmcv.kernels import (
    attention,
    boxes,
    deformable,
    focal_loss,
    gathers,
    regions,
    searches,
    sparse,
    voxels,
)
from bevops.compat.mmcv.kernels.attention import *
from bevops.compat.mmcv.kernels.boxes import *
from bevops.compat.mmcv.kernels.deformable import *
from bevops.compat.mmcv.kernels.focal_loss import *
from bevops.compat.mmcv.kernels.gathers import *
from bevops.compat.mmcv.kernels.regions import *
from bevops.compat.mmcv.kernels.searches import *
from bevops.compat.mmcv.kernels.sparse import *
from bevops.compat.mmcv.kernels.voxels import *

__all__ = []
__all__ += attention.__all__
__all__ += boxes.__all__
__all__ += deformable.__all__
__all__ += focal_loss.__all__
__all__ += gathers.__all__
__all__ += regions.__all__
__all__ += searches.__all__
__all__ += sparse.__all__
__all__ += voxels.__all__

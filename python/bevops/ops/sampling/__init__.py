"""Reading images and feature pyramids at given positions."""

from bevops.ops.sampling.deform_conv import *
from bevops.ops.sampling.deformable import *
from bevops.ops.sampling.geometric_kernel_attention import *
from bevops.ops.sampling.grid_sample import *
from bevops.ops.sampling.roi_align import *

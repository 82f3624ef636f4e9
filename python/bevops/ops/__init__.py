"""The operators' functions: a package for each family, and a module for each operator."""

from bevops.ops.boxes import *
from bevops.ops.layout import *
from bevops.ops.points import *
from bevops.ops.sampling import *
from bevops.ops.segments import *
from bevops.ops.voxels import *

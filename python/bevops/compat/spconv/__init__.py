"""Sparse convolution as `spconv.pytorch` 2.3 names it.

docs/guide/migration.md lists the differences.
"""

from bevops.compat.spconv import conv, core, modules, pool, tables, utils
from bevops.compat.spconv import functional as functional
from bevops.compat.spconv.conv import *
from bevops.compat.spconv.core import *
from bevops.compat.spconv.modules import *
from bevops.compat.spconv.packages import install as install
from bevops.compat.spconv.pool import *
from bevops.compat.spconv.tables import *
from bevops.compat.spconv.utils import *

__all__ = []
__all__ += conv.__all__
__all__ += core.__all__
__all__ += modules.__all__
__all__ += pool.__all__
__all__ += tables.__all__
__all__ += utils.__all__

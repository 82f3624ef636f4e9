"""The operators as Huawei's `mx_driving` names them.

A name is loaded when it is first used, so that those for NumPy arrays need no PyTorch.
docs/guide/mx_driving.md lists the differences.
"""

from typing import TYPE_CHECKING, Any

from bevops.compat.mx_driving import names
from bevops.compat.mx_driving.packages import install as install

if TYPE_CHECKING:
    from bevops.compat.mx_driving.arrays import *
    from bevops.compat.mx_driving.boxes import *
    from bevops.compat.mx_driving.elementwise import *
    from bevops.compat.mx_driving.images import *
    from bevops.compat.mx_driving.points import *
    from bevops.compat.mx_driving.segments import *
    from bevops.compat.mx_driving.sparse import *
    from bevops.compat.mx_driving.voxels import *
else:
    __all__ = list(names.PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in names.PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = names.load(name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *names.PUBLIC})

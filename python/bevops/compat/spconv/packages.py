"""The modules that `import spconv` and `import cumm` find after `install()`."""

import sys
from functools import cache
from types import ModuleType
from typing import Any

from bevops.compat._modules import require_not_imported, stand_in_package
from bevops.compat.spconv import conv, core, functional, modules, pool, tables, utils
from bevops.compat.spconv.grid import Table, scatter_nd
from bevops.compat.spconv.tensorview import Point2VoxelCPU3d, View

# Clients parse it, OpenPCDet as a float from its third character, so it has no suffix.
VERSION = "2.3.8"
# Clients read and assign these. None changes how a layer runs.
_CONSTANTS = {
    "ALL_WEIGHT_IS_KRSC": True,
    "FILTER_HWIO": False,
    "SAVED_WEIGHT_LAYOUT": "",
    "SPCONV_ALLOW_TF32": False,
    "SPCONV_DO_SORT": True,
    "SPCONV_FX_TRACE_MODE": False,
    "SPCONV_USE_DIRECT_TABLE": False,
}


def _public(*sources: ModuleType) -> dict[str, Any]:
    return {name: getattr(source, name) for source in sources for name in source.__all__}


def _serve(name: str, members: dict[str, Any], *, is_probed: bool = False) -> None:
    """Clients probe some modules for the names of spconv 1, which must fail to import."""
    module = stand_in_package(name, members)
    if is_probed:
        del vars(module)["__getattr__"]


@cache
def install() -> None:
    """Runs `spconv.pytorch` on bevops. Call it before the model's imports.

    The real package need not be installed, and is not loaded if it is.
    """
    require_not_imported("bevops.compat.spconv", "spconv")
    algo = {"ConvAlgo": core.ConvAlgo}
    numbers = [int(part) for part in VERSION.split(".")]
    top = {"__version__": VERSION, "SPCONV_VERSION_NUMBERS": numbers}
    _serve("spconv", top | algo, is_probed=True)
    _serve("spconv.constants", _CONSTANTS, is_probed=True)
    _serve("spconv.core", algo)
    _serve("spconv.utils", {"Point2VoxelCPU3d": Point2VoxelCPU3d}, is_probed=True)
    _serve("spconv.pytorch", _public(conv, core, modules, pool, tables))
    for source in (conv, functional, modules, pool, tables, utils):
        _serve(f"spconv.pytorch.{source.__name__.rpartition('.')[2]}", _public(source))
    _serve("spconv.pytorch.core", _public(core) | {"IndiceData": Table, "scatter_nd": scatter_nd})
    _serve("spconv.pytorch.identity", {"Identity": modules.Identity})
    _serve("spconv.pytorch.ops", algo)
    if "cumm" not in sys.modules:
        require_not_imported("bevops.compat.spconv", "cumm")
        _serve("cumm", {}, is_probed=True)
        _serve("cumm.tensorview", {"Tensor": View, "from_numpy": View})

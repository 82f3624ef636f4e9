"""The operators as `mmcv.ops` 2.2 names them.

docs/guide/libraries.md lists the differences.
"""

import sys
from functools import cache
from importlib import import_module
from importlib.util import find_spec

from bevops.compat._modules import compiled_or_stand_in, rebind, require_not_imported
from bevops.compat.mmcv import (
    attention,
    boxes,
    grouping,
    kernels,
    neighbors,
    nms,
    sparse_layers,
    sparse_modules,
    voxels,
)
from bevops.compat.mmcv.attention import *
from bevops.compat.mmcv.boxes import *
from bevops.compat.mmcv.grouping import *
from bevops.compat.mmcv.neighbors import *
from bevops.compat.mmcv.nms import *
from bevops.compat.mmcv.sparse_layers import *
from bevops.compat.mmcv.sparse_modules import *
from bevops.compat.mmcv.voxels import *

__all__ = []
__all__ += attention.__all__
__all__ += boxes.__all__
__all__ += grouping.__all__
__all__ += neighbors.__all__
__all__ += nms.__all__
__all__ += sparse_layers.__all__
__all__ += sparse_modules.__all__
__all__ += voxels.__all__


@cache
def install() -> None:
    """Runs these names of `mmcv.ops` on bevops. Call it before the model's imports.

    The pure-Python `mmcv-lite` is enough.
    """
    require_not_imported(__name__, "mmcv._ext", "mmcv.ops")
    if not find_spec("mmcv"):
        raise ModuleNotFoundError(
            f"{__name__}.install() needs mmcv's Python code: pip install mmcv-lite", name="mmcv"
        )
    mmcv = import_module("mmcv")
    # Training scripts log both versions as they start.
    extension = compiled_or_stand_in(
        "mmcv._ext", get_compiler_version=lambda: "n/a", get_compiling_cuda_version=lambda: "n/a"
    )
    vars(extension).update({name: getattr(kernels, name) for name in kernels.__all__})
    vars(mmcv)["_ext"] = extension
    import_module("mmcv.ops")
    rebind("mmcv.ops", {name: globals()[name] for name in __all__})
    _serve_sparse_classes()


def _serve_sparse_classes() -> None:
    """Those that `mmcv.ops` does not export too, and those that configurations name by type."""
    classes = {
        name: member
        for module in (sparse_layers, sparse_modules)
        for name, member in vars(module).items()
        if getattr(member, "__module__", None) == module.__name__ and not name.startswith("_")
    }
    rebind("mmcv.ops", classes)
    if registry := sys.modules.get("mmengine.registry"):
        for name in classes.keys() & registry.MODELS.module_dict.keys():
            registry.MODELS.register_module(name, force=True, module=classes[name])

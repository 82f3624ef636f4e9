"""The operators as `mmcv.ops` names them, from version 1.4 to 2.2.

docs/guide/libraries.md lists the differences.
"""

import sys
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from importlib.util import find_spec

from bevops.compat._modules import compiled_or_stand_in, rebind, require_not_imported
from bevops.compat._originals import keep_originals
from bevops.compat.mmcv import (
    assign_score,
    attention,
    boxes,
    deformable,
    focal_loss,
    grouping,
    image_regions,
    kernels,
    neighbors,
    point_regions,
    sampling,
    sparse_layers,
    sparse_modules,
    suppression,
    voxels,
)
from bevops.compat.mmcv.assign_score import *
from bevops.compat.mmcv.attention import *
from bevops.compat.mmcv.boxes import *
from bevops.compat.mmcv.deformable import *
from bevops.compat.mmcv.focal_loss import *
from bevops.compat.mmcv.grouping import *
from bevops.compat.mmcv.image_regions import *
from bevops.compat.mmcv.neighbors import *
from bevops.compat.mmcv.point_regions import *
from bevops.compat.mmcv.sampling import *
from bevops.compat.mmcv.sparse_layers import *
from bevops.compat.mmcv.sparse_modules import *
from bevops.compat.mmcv.suppression import *
from bevops.compat.mmcv.voxels import *

__all__ = []
__all__ += assign_score.__all__
__all__ += attention.__all__
__all__ += boxes.__all__
__all__ += deformable.__all__
__all__ += focal_loss.__all__
__all__ += grouping.__all__
__all__ += image_regions.__all__
__all__ += neighbors.__all__
__all__ += point_regions.__all__
__all__ += sampling.__all__
__all__ += sparse_layers.__all__
__all__ += sparse_modules.__all__
__all__ += suppression.__all__
__all__ += voxels.__all__


@cache
def install() -> None:
    """Runs these names of `mmcv.ops` on bevops. Call it before the model's imports.

    Its Python code is enough: `mmcv-lite` for version 2, and `mmcv` for version 1.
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
    adapters = {name: globals()[name] for name in __all__}
    keep_originals("mmcv.ops", adapters)
    rebind("mmcv.ops", adapters)
    rebind("mmcv.ops", {"FFPSSampler": sampling.FFPSSampler})
    _reregister({"DCN": deformable.DeformConv2dPack, "DCNv2": deformable.ModulatedDeformConv2dPack})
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
    _reregister(classes)


def _reregister(layers: Mapping[str, type]) -> None:
    """Replaces the layers that configurations name by type. Version 1 has its own registry."""
    registry = getattr(sys.modules.get("mmcv.cnn"), "CONV_LAYERS", None) or getattr(
        sys.modules.get("mmengine.registry"), "MODELS", None
    )
    if registry:
        for name in layers.keys() & registry.module_dict.keys():
            registry.register_module(name, force=True, module=layers[name])

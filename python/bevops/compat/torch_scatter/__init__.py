"""The operators as `torch_scatter` 2.1.2 names them.

docs/guide/libraries.md lists the differences.
"""

from functools import cache
from typing import Any

from bevops.compat._modules import (
    compiled_or_stand_in,
    rebind,
    require_not_imported,
    stand_in_package,
)
from bevops.compat._originals import keep_originals
from bevops.compat.torch_scatter import composite, coo, csr, scatters
from bevops.compat.torch_scatter.composite import *
from bevops.compat.torch_scatter.coo import *
from bevops.compat.torch_scatter.csr import *
from bevops.compat.torch_scatter.groups import broadcast
from bevops.compat.torch_scatter.scatters import *

__all__ = []
__all__ += composite.__all__
__all__ += coo.__all__
__all__ += csr.__all__
__all__ += scatters.__all__

_SUBMODULES = {
    "scatter": scatters.__all__,
    "segment_coo": coo.__all__,
    "segment_csr": csr.__all__,
    "composite": composite.__all__,
    "composite.logsumexp": ["scatter_logsumexp"],
    "composite.softmax": ["scatter_log_softmax", "scatter_softmax"],
    "composite.std": ["scatter_std"],
}


def _functions(names: list[str]) -> dict[str, Any]:
    return {name: globals()[name] for name in names}


@cache
def install() -> None:
    """Runs `torch_scatter` on bevops. Call it before the model's imports.

    The real package need not be installed.
    """
    require_not_imported(__name__, "torch_scatter")
    functions = _functions(__all__)
    library = compiled_or_stand_in(
        "torch_scatter", __version__="2.1.2", __all__=__all__, __path__=[]
    )
    if "__file__" in vars(library):
        # torch_sparse scripts its calls of these as it is imported.
        keep_originals("torch_scatter", functions)
        rebind("torch_scatter", functions)
        return
    stand_in_package("torch_scatter.utils", {"broadcast": broadcast})
    for module, names in _SUBMODULES.items():
        stand_in_package(f"torch_scatter.{module}", _functions(names))
    # Three functions hide the modules of their names.
    vars(library).update(functions)

"""A module for each family of workloads. Each defines four functions.

`listed` gives the named workloads, and `drawn` a random one. `smallest` gives the arguments of each
operator's smallest call. `growing` gives workloads that take a multiple of their size, and have one
batch element or scene.
"""

import importlib
import pkgutil

FAMILIES = [
    importlib.import_module(f"{__name__}.{entry.name}") for entry in pkgutil.iter_modules(__path__)
]

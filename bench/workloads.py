"""The modules in each family's folder. Each defines four functions.

`listed` gives the named workloads, and `drawn` a random one. `smallest` gives the arguments of each
operator's smallest call. `growing` gives workloads that take a multiple of their size, and have one
batch element or scene.
"""

from importlib import import_module
from pathlib import Path

MODULES = [
    import_module(f"bench.{path.parent.name}.{path.stem}")
    for path in sorted(Path(__file__).parent.glob("*/[a-z]*.py"))
]

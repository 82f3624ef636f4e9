"""Calls that reach every operator and kernel. `bevops check` and the shared tests run them all.

Each operator has a module in its family's package. A packed case's channels fill 16-byte packs, and
one of batch 1 has an axis whose stride may be anything.
"""

from importlib import import_module
from pkgutil import walk_packages

from bevops.check.cases.case import OperatorCase

CASES: dict[str, OperatorCase] = {
    label: case
    for module in walk_packages(__path__, f"{__name__}.")
    for label, case in getattr(import_module(module.name), "CASES", {}).items()
}

"""Python runs this as it starts, because `bevops run` puts this folder on PYTHONPATH."""

import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path


def _start() -> None:
    folder = Path(__file__).parent
    sys.path[:] = [entry for entry in sys.path if Path(entry) != folder]
    # A program may also start another environment's Python, which has no bevops.
    if find_spec("bevops"):
        import_module("bevops.compat").install()
    # This file hides the environment's own.
    own = sys.modules.pop(__name__)
    if find_spec(__name__):
        import_module(__name__)
    sys.modules.setdefault(__name__, own)


_start()

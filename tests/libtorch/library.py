"""The shared library, as a program that knows nothing of the Python package sees it."""

import ctypes
from importlib.util import find_spec
from pathlib import Path

PATH = Path(find_spec("bevops").origin).with_name("libbevops_kernels.so")


def register():
    """None on success, and else the message."""
    library = ctypes.CDLL(PATH)
    library.bevops_last_error.restype = ctypes.c_char_p
    failed = library.bevops_register_with_libtorch()
    return library.bevops_last_error().decode() if failed else None

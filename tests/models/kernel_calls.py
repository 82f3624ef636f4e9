"""Holds the adapter's kernels to the calls in the installed mmcv's source."""

import ast
import inspect
from pathlib import Path

from bevops.compat.mmcv import kernels


def _calls(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call) and ast.unparse(node.func).startswith("ext_module."):
            yield node


def kernels_that_fit_their_calls():
    """Raises `TypeError` for one that does not."""
    import mmcv.ops

    fitting = set()
    for path in Path(mmcv.ops.__file__).parent.glob("*.py"):
        for call in _calls(path.read_text()):
            keywords = {each.arg: each.value for each in call.keywords}
            if call.func.attr in kernels.__all__ and None not in keywords:
                if "sample_num" in keywords:  # mmcv 1.4's name, which a decorator takes
                    keywords["sampling_ratio"] = keywords.pop("sample_num")
                inspect.signature(getattr(kernels, call.func.attr)).bind(*call.args, **keywords)
                fitting.add(call.func.attr)
    return fitting

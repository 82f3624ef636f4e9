"""ONNX has no node that writes to its inputs, so a call with `out=` is exported without it."""

from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode


class FillByCopy(TorchFunctionMode):
    """Under it, `NAME_into` runs `NAME` and copies the results, which the exporter understands."""

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        name = getattr(function, "_qualified_op_name", None) or getattr(function, "_name", "")
        if not (name.startswith("bevops::") and "_into" in name):
            return function(*args, **(kwargs or {}))
        returning = getattr(torch.ops.bevops, name.removeprefix("bevops::").replace("_into", ""))
        labels = [result.name for result in returning.default._schema.returns]
        named = dict(kwargs or {})
        outputs = [*args[: len(labels)], *(named.pop(label) for label in labels[len(args) :])]
        results = returning.default(*args[len(labels) :], **named)
        for output, result in zip(outputs, results if len(labels) > 1 else [results], strict=True):
            output.copy_(result)
        return None

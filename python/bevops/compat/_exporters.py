"""Which ONNX exporter is recording the program, if any."""

from traceback import walk_stack

from bevops.torch import recording


def _is_called_from(package: str) -> bool:
    """`is_in_onnx_export()` misses PyTorch 2.5's `dynamo=True`, and any strict export."""
    return any(frame.f_globals.get("__package__") == package for frame, _ in walk_stack(None))


# The compiler then runs it, and does not trace it. Its own decorator takes seconds to import.
vars(_is_called_from)["_dynamo_marked_constant"] = True


def is_onnx_export() -> bool:
    return recording.is_under_way() and _is_called_from("torch.onnx")


def is_plain_onnx_export() -> bool:
    """One that does not come through `bevops.onnx.export`, and so knows no operator of bevops."""
    return is_onnx_export() and not _is_called_from("bevops.onnx")

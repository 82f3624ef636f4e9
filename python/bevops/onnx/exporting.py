"""The steps of `bevops.onnx.export`."""

import os
from typing import Any

import torch

if torch.__version__ < "2.6":
    raise ImportError(f"bevops.onnx.export needs PyTorch 2.6 or later, got {torch.__version__}")

from bevops.onnx import functions, translation
from bevops.onnx.filling import FillByCopy
from bevops.onnx.portable import OPSET


def export(
    model: Any, args: Any, path: str | os.PathLike[str], portable: bool, options: dict[str, Any]
) -> Any:
    if not options.pop("dynamo", True):
        raise ValueError("export: dynamo must be True, since the older exporter freezes sizes")
    if options.get("verify"):
        raise ValueError(
            "export: verify must be False, since PyTorch would run the model without bevops. Run "
            "the file in a session that has bevops.onnx.library_path()."
        )
    table = translation.table() | (options.pop("custom_translation_table", None) or {})
    options["opset_version"] = options.get("opset_version") or OPSET
    options.setdefault("verbose", False)
    with FillByCopy():
        program = torch.onnx.export(
            model, args, None, dynamo=True, custom_translation_table=table, **options
        )
    assert program is not None
    # Only now, since the exporter's optimiser would inline the functions.
    functions.attach(program.model, required=portable)
    if portable:
        functions.inline(program.model)
    program.save(
        path,
        include_initializers=options.get("export_params", True),
        keep_initializers_as_inputs=options.get("keep_initializers_as_inputs", False),
        external_data=options.get("external_data", False),
    )
    return program

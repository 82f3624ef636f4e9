"""Tells PyTorch's exporter which node each form in `torch.ops.bevops` becomes."""

from collections.abc import Callable
from typing import Any

import onnx_ir as ir
import torch
from onnx.defs import OpSchema
from onnxscript import opset18, values
from onnxscript.function_libs.torch_lib.ops.core import aten_full

from bevops.onnx.nodes import DOMAIN, VERSION, StoredCall
from bevops.schemas import Attribute, Schema, operators, schema
from bevops.torch.registration import forms

standard: Any = opset18  # its annotations are for scripts, not for the exporter's values
_TYPES = ["float16", "bfloat16", "float", "double", "int32", "int64", "bool"]


def table() -> dict[Any, Callable[..., Any]]:
    """For `custom_translation_table`."""
    ours = {
        getattr(torch.ops.bevops, form).default: _translator(schema(name))
        for name in operators()
        for form in forms(name)
    }
    return {**ours, torch.ops.aten.full.default: _full}


def _full(
    size: Any,
    fill_value: Any,
    dtype: int = -1,
    layout: str = "",
    device: str = "",
    pin_memory: bool = False,
) -> Any:
    """The exporter's own rounds to float32 first. Plain reals beside a live one come this way.

    Older exporters choose this one only if it names every argument.
    """
    if isinstance(fill_value, float) and dtype == ir.DataType.DOUBLE:
        fill_value = standard.Constant(value=ir.tensor(fill_value, ir.DataType.DOUBLE))
    return aten_full(size, fill_value, dtype)


def _translator(declared: Schema) -> Callable[..., Any]:
    array_names = [entry.name for entry in declared.inputs]
    names = array_names + [entry.name for entry in declared.attributes]

    def translate(*positional: Any, **named: Any) -> Any:
        given = dict(zip(names, positional, strict=False)) | named
        inputs = {name: given[name] for name in array_names if given.get(name) is not None}
        options = {}
        for entry in declared.attributes:
            value = given.get(entry.name, entry.default)
            if _is_live(value):
                inputs[entry.name] = _live_option(entry, value)
            elif value is not None or entry.optional:  # else a real that `_by_tensors` left out
                options[entry.name] = value
        attributes = StoredCall(declared.name, list(inputs), options).attributes()
        return _node_maker(declared, attributes)(*inputs.values(), **attributes)

    return translate


def _is_live(value: Any) -> bool:
    return any(map(_is_live, value)) if isinstance(value, list) else isinstance(value, ir.Value)


def _live_option(entry: Attribute, value: Any) -> Any:
    if entry.type == "int[]":
        return standard.Concat(*(_number(each, ir.DataType.INT64, [1]) for each in value), axis=0)
    return _number(value, ir.DataType.DOUBLE if entry.type == "float" else ir.DataType.INT64, [])


def _number(value: Any, dtype: ir.DataType, shape: list[int]) -> Any:
    if not isinstance(value, ir.Value):
        value = standard.Constant(value=ir.tensor(value, dtype))
    sizes = standard.Constant(value=ir.tensor(shape, ir.DataType.INT64))
    return standard.Reshape(standard.Cast(value, to=dtype), sizes)


def _node_maker(declared: Schema, attributes: dict[str, Any]) -> Any:
    kinds = {int: OpSchema.AttrType.INT, str: OpSchema.AttrType.STRING}
    any_number = OpSchema.FormalParameterOption.Variadic
    signature = OpSchema(
        declared.name,
        DOMAIN,
        VERSION,
        inputs=[
            OpSchema.FormalParameter("given", "T", param_option=any_number, is_homogeneous=False)
        ],
        outputs=[OpSchema.FormalParameter(entry.name, "T") for entry in declared.outputs],
        type_constraints=[("T", [f"tensor({name})" for name in _TYPES], "")],
        attributes=[OpSchema.Attribute(name, kinds[type(v)]) for name, v in attributes.items()],
    )
    return values.Op(values.Opset(DOMAIN, VERSION), declared.name, signature)

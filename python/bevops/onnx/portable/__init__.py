"""Operators written in ONNX's standard ones, for runtimes that do not load bevops's library.

A form is a function of an operator's inputs and options, by their names in the schema. Its
floating inputs all have the type in which the kernels compute, and its integers are int64.
"""

from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from typing import Any

from onnx import GraphProto

from bevops.onnx.portable import (
    attention,
    deform_conv,
    grid_sample,
    layout,
    roi_align,
    segments,
    sparse,
)
from bevops.onnx.portable.graph import Graph, Shape, Value
from bevops.schemas import Attribute, schema

__all__ = ["LIVE", "NAMES", "OPSET", "graph_of"]

OPSET = 18  # the first whose ScatterElements takes extremes


class _Option(Enum):
    LIVE = "live"


LIVE = _Option.LIVE  # stands for an option that the program computes

_FORMS: dict[str, Callable[..., Value | tuple[Value, ...]]] = {
    form.__name__: form
    for form in (
        attention.deformable_aggregation,
        attention.geometric_kernel_attention,
        attention.ms_deform_attn,
        deform_conv.deform_conv2d,
        grid_sample.grid_sample,
        layout.la_preprocess,
        roi_align.roi_align,
        roi_align.roi_align_rotated,
        segments.bev_pool,
        segments.scatter,
        segments.scatter_softmax,
        segments.segment,
        sparse.sparse_conv,
        sparse.sparse_pool,
    )
}
NAMES = frozenset(_FORMS)


def graph_of(
    name: str,
    inputs: Sequence[tuple[str, Shape] | None],
    options: Mapping[str, Any],
    opset: int = OPSET,
) -> GraphProto:
    """One call of an operator, as a graph of standard operators with no initializers.

    Args:
        name: The operator's.
        inputs: For each input of its schema, None or a type's name and a shape. A size that may
            change is None.
        options: Each attribute's value, or `LIVE`.
        opset: The version of the standard operators, `OPSET` or later.

    Returns:
        A graph from the given inputs and then the live options to the schema's outputs, all by
        name. A live option is 0-d int64 or float64, or 1-d int64 for a list.

    Raises:
        NotImplementedError: If the call has no such form.
    """
    if name not in _FORMS:
        raise NotImplementedError(f"{name}: this operator has no form in standard ONNX operators")
    if opset < OPSET:
        raise NotImplementedError(
            f"{name}: its form in standard ONNX operators needs opset {OPSET} or later, got {opset}"
        )
    declared, graph = schema(name), Graph(name, opset)
    given = {
        entry.name: graph.input(entry.name, described[0], tuple(described[1]))
        for entry, described in zip(declared.inputs, inputs, strict=True)
        if described is not None
    }
    real = "float64" if any(each.dtype == "float64" for each in given.values()) else "float32"
    arguments: dict[str, Any] = {entry.name: None for entry in declared.inputs}
    for label, value in given.items():
        arguments[label] = value.to(real if "float" in value.dtype else "int64")
    for attribute in declared.attributes:
        option = options[attribute.name]
        arguments[attribute.name] = _live(graph, attribute) if option is LIVE else option

    results = _FORMS[name](**arguments)
    outputs = {}
    for output, result in zip(
        declared.outputs, results if isinstance(results, tuple) else [results], strict=True
    ):
        like = given.get(output.dtype.removeprefix("type of "), result)
        outputs[output.name] = result.to(like.dtype)
    return graph.finish(outputs)


def _live(graph: Graph, attribute: Attribute) -> Value | list[Value]:
    if attribute.type == "float":
        return graph.input(attribute.name, "float64", ())
    if attribute.type == "int":
        return graph.input(attribute.name, "int64", ()).reshape(1)
    if attribute.type == "int[]":  # Each list of these operators has a number for y and one for x.
        pair = graph.input(attribute.name, "int64", (2,))
        return [pair.take([0]), pair.take([1])]
    raise NotImplementedError(
        f"{graph.name}: its form in standard ONNX operators needs a constant {attribute.name}, "
        "got one that the program computes"
    )

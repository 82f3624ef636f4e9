"""Gives a model's nodes their forms in standard operators, as functions or in their place."""

from collections import defaultdict
from itertools import count
from typing import Any

import onnx
import onnx_ir as ir
from onnx_ir.passes import common as passes

from bevops.onnx import portable
from bevops.onnx.nodes import ATTRIBUTES, DOMAIN, StoredCall
from bevops.schemas import schema


def attach(model: ir.Model, required: bool) -> None:
    """A runtime runs a node's function if it has no kernel of that name.

    Calls of one operator may need different bodies. ONNX's `overload` is meant for that, but ONNX
    Runtime ignores it before 1.27, and would run the last body for all. So the further bodies get
    the numbered names that the library also answers to.
    """
    # The model's own functions lose the types of their values in a runtime, and ours need those.
    passes.InlinePass()(model)
    calls: dict[str, dict[bytes, list[ir.Node]]] = defaultdict(lambda: defaultdict(list))
    for node in ir.traversal.RecursiveGraphIterator(model.graph):
        if node.domain != DOMAIN:
            continue
        try:
            body = _function_of(node, model.opset_imports[""]).SerializeToString()
        except NotImplementedError:
            if required:
                raise
            body = b""
        calls[node.op_type][body].append(node)

    variants = (f"variant_{number}" for number in count(1))
    for operator, by_body in calls.items():
        # Nodes with no body come first, since the library may run out of numbered names.
        for place, body in enumerate(sorted(by_body, key=bool)):
            name = next(variants) if place else operator
            for node in by_body[body]:
                node.op_type = name
            if body:
                function = ir.serde.deserialize_function(onnx.FunctionProto.FromString(body))
                function.name = name
                model.functions[function.identifier()] = function


def inline(model: ir.Model) -> None:
    passes.InlinePass()(model)
    passes.NameFixPass()(model)
    model.opset_imports.pop(DOMAIN, None)


def _function_of(node: ir.Node, opset: int) -> onnx.FunctionProto:
    call = StoredCall.of(node)
    if call.operator not in portable.NAMES:
        raise NotImplementedError(
            f"{call.operator}: it has no form in standard ONNX operators. Export with "
            "portable=False, and run the file with bevops.onnx.library_path()."
        )
    declared, given = schema(call.operator), dict(zip(call.inputs, node.inputs, strict=True))
    graph = portable.graph_of(
        call.operator,
        [_described(given.get(entry.name)) for entry in declared.inputs],
        {entry.name: call.options.get(entry.name, portable.LIVE) for entry in declared.attributes},
        opset,
    )
    # ONNX Runtime 1.20 names a fused node after the first that it replaces, and refuses repeats.
    for number, each in enumerate(graph.node):
        each.name = f"{call.operator}_{number}"
    return onnx.helper.make_function(
        DOMAIN,
        call.operator,
        call.inputs,
        [output.name for output in graph.output],
        graph.node,
        [onnx.helper.make_opsetid("", opset)],
        ATTRIBUTES,
    )


def _described(value: Any) -> Any:
    if value is None:
        return None
    dtype = value.dtype.numpy().name
    return dtype, tuple(size if isinstance(size, int) else None for size in value.shape)

"""Writes an ONNX graph as arithmetic on its values."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

Shape: TypeAlias = tuple[int | None, ...]
# A number if the graph knows it, and otherwise a value of one int64.
Size: TypeAlias = "int | Value"
Operand: TypeAlias = "Value | float"

_ELEMENT_TYPES = {
    "bool": TensorProto.BOOL,
    "int32": TensorProto.INT32,
    "int64": TensorProto.INT64,
    "float16": TensorProto.FLOAT16,
    "bfloat16": TensorProto.BFLOAT16,
    "float32": TensorProto.FLOAT,
    "float64": TensorProto.DOUBLE,
}


class Graph:
    """Nodes in the order that they were asked for. One that is asked for twice is made once."""

    def __init__(self, name: str, opset: int) -> None:
        self.name, self.opset = name, opset
        self._nodes: dict[bytes, NodeProto] = {}
        self._inputs: list[ValueInfoProto] = []

    def input(self, name: str, dtype: str, shape: Shape) -> "Value":
        self._inputs.append(helper.make_tensor_value_info(name, _ELEMENT_TYPES[dtype], shape))
        return Value(self, name, dtype, shape)

    def node(self, kind: str, inputs: Sequence["Value"], dtype: str, **attributes: Any) -> "Value":
        node = helper.make_node(kind, [each.name for each in inputs], [], **attributes)
        key = node.SerializeToString()
        if key not in self._nodes:
            node.output.append(f"{kind}_{len(self._nodes)}")
            self._nodes[key] = node
        return Value(self, self._nodes[key].output[0], dtype)

    def value(self, numbers: Any, dtype: str) -> "Value":
        """A value of that type, from another or from plain numbers."""
        if isinstance(numbers, Value):
            return numbers.to(dtype)
        tensor = numpy_helper.from_array(np.array(numbers, dtype))
        return self.node("Constant", [], dtype, value=tensor)

    def sizes(self, *sizes: Size) -> "Value":
        if not any(isinstance(each, Value) for each in sizes):
            return self.value(sizes, "int64")
        return concat([each if isinstance(each, Value) else self.sizes(each) for each in sizes], 0)

    def full(self, shape: Sequence[Size], fill: Operand, dtype: str) -> "Value":
        return self.value(fill, dtype).expand(*shape)

    def range(self, count: Size, dtype: str = "int64") -> "Value":
        end = count.reshape() if isinstance(count, Value) else count
        bounds = [self.value(each, "int64") for each in (0, end, 1)]
        return self.node("Range", bounds, "int64").to(dtype)

    def finish(self, outputs: dict[str, "Value"]) -> GraphProto:
        nodes = [helper.make_node("Identity", [v.name], [name]) for name, v in outputs.items()]
        needed = {value.name for value in outputs.values()}
        for node in reversed(self._nodes.values()):
            if node.output[0] in needed:
                needed.update(node.input)
                nodes.insert(0, node)
        results = [
            helper.make_tensor_value_info(name, _ELEMENT_TYPES[value.dtype], None)
            for name, value in outputs.items()
        ]
        return helper.make_graph(nodes, self.name, self._inputs, results)


class Value:
    """A tensor of a graph. Plain numbers beside it take its type."""

    def __init__(self, graph: Graph, name: str, dtype: str, known: Shape | None = None) -> None:
        self.graph, self.name, self.dtype = graph, name, dtype
        self._known = known

    @property
    def shape(self) -> tuple[Size, ...]:
        """Only the graph's inputs have one, in any type."""
        assert self._known is not None
        shape = self.graph.node("Shape", [self], "int64")
        return tuple(
            shape.take([axis]) if size is None else size for axis, size in enumerate(self._known)
        )

    def apply(self, kind: str, *others: Operand, dtype: str = "", **attributes: Any) -> "Value":
        """The node `kind` on this value and then the others, by default of this value's type."""
        inputs = [self, *(self._operand(other) for other in others)]
        return self.graph.node(kind, inputs, dtype or self.dtype, **attributes)

    def _operand(self, other: Operand) -> "Value":
        return other if isinstance(other, Value) else self.graph.value(other, self.dtype)

    def _beside(self, kind: str, other: Operand, dtype: str = "") -> "Value":
        return self.apply(kind, self.graph.value(other, self.dtype), dtype=dtype)

    def to(self, dtype: str) -> "Value":
        if dtype == self.dtype:
            return self
        cast = self.apply("Cast", dtype=dtype, to=_ELEMENT_TYPES[dtype])
        return Value(self.graph, cast.name, dtype, self._known)

    # In arithmetic, the value on the right takes the type of that on the left.

    def __add__(self, other: Operand) -> "Value":
        return self if _is(other, 0) else self._beside("Add", other)

    def __sub__(self, other: Operand) -> "Value":
        return self if _is(other, 0) else self._beside("Sub", other)

    def __mul__(self, other: Operand) -> "Value":
        return self if _is(other, 1) else self._beside("Mul", other)

    def __truediv__(self, other: Operand) -> "Value":
        return self if _is(other, 1) else self._beside("Div", other)

    # Runtimes round a negative quotient of integers differently, so there must be none.
    __floordiv__ = __truediv__
    __radd__ = __add__
    __rmul__ = __mul__

    def __rsub__(self, other: float) -> "Value":
        return self._operand(other) - self

    def __rfloordiv__(self, other: int) -> "Value":
        return self._operand(other) // self

    def __mod__(self, other: Operand) -> "Value":
        """Of integers. The result has the sign of `other`."""
        return self._beside("Mod", other)

    def __neg__(self) -> "Value":
        return self.apply("Neg")

    def __lt__(self, other: Operand) -> "Value":
        return self._beside("Less", other, "bool")

    def __le__(self, other: Operand) -> "Value":
        return self._beside("LessOrEqual", other, "bool")

    def __gt__(self, other: Operand) -> "Value":
        return self._beside("Greater", other, "bool")

    def __ge__(self, other: Operand) -> "Value":
        return self._beside("GreaterOrEqual", other, "bool")

    def __and__(self, other: "Value") -> "Value":
        return self.apply("And", other)

    def __or__(self, other: "Value") -> "Value":
        return self.apply("Or", other)

    def __matmul__(self, other: "Value") -> "Value":
        return self.apply("MatMul", other)

    def __bool__(self) -> bool:
        raise TypeError("a graph's value is not known while the graph is written")

    def equals(self, other: Operand) -> "Value":
        return self._beside("Equal", other, "bool")

    def is_nan(self) -> "Value":
        return self.apply("IsNaN", dtype="bool")

    def at_least(self, other: Operand) -> "Value":
        return self._beside("Max", other)

    def at_most(self, other: Operand) -> "Value":
        return self._beside("Min", other)

    def floor(self) -> "Value":
        return self.apply("Floor")

    def where(self, condition: "Value", other: Operand) -> "Value":
        """This value where the condition holds, and the other elsewhere."""
        return condition.apply("Where", self, self.graph.value(other, self.dtype), dtype=self.dtype)

    def unless(self, condition: "Value", other: Operand) -> "Value":
        return self.graph.value(other, self.dtype).where(condition, self)

    def reshape(self, *shape: Size) -> "Value":
        """No size may be -1, which an empty tensor would leave undecided."""
        return self.apply("Reshape", self.graph.sizes(*shape), allowzero=1)

    def expand(self, *shape: Size) -> "Value":
        return self.apply("Expand", self.graph.sizes(*shape))

    def transpose(self, *order: int) -> "Value":
        return self.apply("Transpose", perm=order)

    def unsqueeze(self, *axes: int) -> "Value":
        return self.apply("Unsqueeze", self.graph.sizes(*axes))

    def take(self, indices: "Value | int | list[int]", axis: int = 0) -> "Value":
        return self.apply("Gather", self.graph.value(indices, "int64"), axis=axis)

    def slice(self, start: Size, end: Size, axis: int = 0) -> "Value":
        return self.apply("Slice", *(self.graph.sizes(each) for each in (start, end, axis)))

    def sum(self, *axes: int) -> "Value":
        return self.apply("ReduceSum", self.graph.sizes(*axes), keepdims=0)

    def max(self, axis: int, keep: bool = False) -> "Value":
        return self.apply("ReduceMax", self.graph.sizes(axis), keepdims=int(keep))


def _is(operand: Operand, number: int) -> bool:
    return not isinstance(operand, Value) and operand == number


def concat(values: Sequence[Value], axis: int) -> Value:
    return values[0].apply("Concat", *values[1:], axis=axis) if len(values) > 1 else values[0]


def stack(values: Sequence[Value], axis: int) -> Value:
    return concat([each.unsqueeze(axis) for each in values], axis)

"""How a call is stored in a node. Files of earlier releases hold this, so it may only be added to.

docs/guide/deployment.md defines the format, and bindings/onnxruntime/node.cc reads it.
"""

from dataclasses import dataclass
from typing import Any

import onnx_ir as ir

from bevops.schemas import Attribute, schema

DOMAIN = "bevops"
VERSION = 1
ATTRIBUTES = ("version", "operator", "inputs", "options")


@dataclass(frozen=True)
class StoredCall:
    operator: str
    inputs: list[str]  # a name for each input of the node: the arrays, and then the live options
    options: dict[str, Any]  # the others

    def attributes(self) -> dict[str, Any]:
        """Defaults are left out, so that a library from before an option runs what leaves it be."""
        options = [
            f"{entry.name}={_spell(entry, self.options[entry.name])}"
            for entry in schema(self.operator).attributes
            if entry.name in self.options and self.options[entry.name] != entry.default
        ]
        values = VERSION, self.operator, " ".join(self.inputs), " ".join(options)
        return dict(zip(ATTRIBUTES, values, strict=True))

    @classmethod
    def of(cls, node: ir.Node) -> "StoredCall":
        operator, inputs, options = (node.attributes[name].as_string() for name in ATTRIBUTES[1:])
        spelled = dict(option.split("=") for option in options.split())
        values = {
            entry.name: _read(entry, spelled[entry.name])
            if entry.name in spelled
            else entry.default
            for entry in schema(operator).attributes
            if entry.name not in inputs.split()
        }
        return cls(operator, inputs.split(), values)


def _spell(entry: Attribute, value: Any) -> str:
    if value is None:
        return "none"
    if entry.type == "bool":
        return "true" if value else "false"
    # A real's text gives back all of its 64 bits, where an attribute of ONNX would keep 32.
    return ",".join(map(str, value)) if entry.type == "int[]" else str(value)


def _read(entry: Attribute, text: str) -> Any:
    if entry.optional and text == "none":
        return None
    if entry.type == "bool":
        return text == "true"
    if entry.type == "int[]":
        return [int(number) for number in text.split(",") if number]
    return {"int": int, "float": float, "str": str}[entry.type](text)

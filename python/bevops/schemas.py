"""The operators' declarations, as the C++ library states them."""

from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from bevops import _native


class Input(NamedTuple):
    name: str
    shape: str
    dtypes: tuple[str, ...]
    optional: bool
    metadata: bool  # may be a list, or on the CPU beside CUDA data
    differentiable: bool
    narrowed: bool  # by autocast


class Attribute(NamedTuple):
    name: str
    type: str
    default: Any
    choices: tuple[str, ...]
    optional: bool  # may be None
    required: bool  # has no default
    minimum: float


class Output(NamedTuple):
    name: str
    shape: str
    dtype: str
    # In a backward operator: the input whose gradient this is, and the flag that asks for it.
    gradient_of: str
    wanted_by: str
    optional: bool  # a flag may switch it off, which leaves it the shape [0]


@dataclass(frozen=True)
class Schema:
    """An operator's declaration, as `schema` returns it.

    Attributes:
        name: The operator's name.
        inputs: The arrays that it takes, with their shapes and types.
        attributes: Its other arguments, with their defaults and choices.
        outputs: The arrays that it returns.
        text: All of that as a table, which is what `print` shows.

    Example:
        >>> [each.name for each in bevops.schema("knn_graph").attributes]
        ['k', 'loop']
    """

    name: str
    inputs: tuple[Input, ...]
    attributes: tuple[Attribute, ...]
    outputs: tuple[Output, ...]
    text: str

    def __str__(self) -> str:
        return self.text


def operators() -> list[str]:
    """Lists the operators.

    Returns:
        The names that `schema` and `plan` take.

    Example:
        >>> "grid_sample" in bevops.operators()
        True
    """
    return list(_native.operators)


@cache
def schema(operator: str) -> Schema:
    """Gives an operator's declaration: its inputs, attributes and outputs.

    Args:
        operator: One of the names from `operators()`.

    Returns:
        A `Schema`. Print it to read it.

    Example:
        >>> [(each.name, each.shape) for each in bevops.schema("roi_align").inputs]
        [('input', '[N,C,H,W]'), ('boxes', '[K,5]')]
    """
    if operator not in _native.operators:
        raise ValueError(f"operator must be one of {', '.join(operators())}, got {operator!r}")
    declared = _native.operators[operator].describe()
    return Schema(
        operator,
        tuple(map(Input._make, declared["inputs"])),
        tuple(map(Attribute._make, declared["attributes"])),
        tuple(map(Output._make, declared["outputs"])),
        declared["text"],
    )


def check_device(declared: Schema, entry: Input, given: str, expected: str) -> None:
    """For arrays with no data, whose devices C++ does not see."""
    if given != expected and not (entry.metadata and given == "cpu"):
        raise ValueError(
            f"{declared.name}: {entry.name} must be on {expected} like "
            f"{declared.inputs[0].name}, got {given}"
        )

"""How a call would run, found without running it."""

from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from bevops import _native
from bevops._arrays import dtype_name, is_tensor
from bevops.schemas import check_device, schema


def _cuda_index(device: str) -> int | None:
    kind, _, index = device.partition(":")
    if kind not in ("cpu", "cuda", "meta"):
        raise ValueError(f"device must be cpu or cuda, got {device!r}")
    return int(index or 0) if kind == "cuda" else None


@dataclass(frozen=True)
class Platform:
    """A machine to plan for. `fast_memory_bytes` is per core: L2 cache, or a scratchpad."""

    cores: int
    fast_memory_bytes: int
    vector_bytes: int

    @staticmethod
    def of(device: str = "cpu") -> "Platform":
        """Describes a device of this machine."""
        return Platform(*_native.platform(_cuda_index(device)))


@dataclass(frozen=True)
class ArraySpec:
    """An array without its data. Strides count elements; with none it is row-major."""

    shape: tuple[int, ...]
    dtype: Any = "float32"
    strides: tuple[int, ...] = ()
    device: str = "cpu"

    @staticmethod
    def of(array: Any) -> "ArraySpec":
        if isinstance(array, ArraySpec):
            return array
        if is_tensor(array):
            return ArraySpec(tuple(array.shape), array.dtype, array.stride(), str(array.device))
        array = np.asarray(array)
        strides = tuple(stride // array.itemsize for stride in array.strides)
        return ArraySpec(array.shape, array.dtype.name, strides)


@dataclass(frozen=True)
class Plan:
    outputs: tuple[ArraySpec, ...]  # a size that depends on the data is -1
    variant: str
    tasks: int
    task_ranges: tuple[range, ...]  # one for each worker
    tile: dict[str, int]
    tile_bytes: int
    workspace_bytes: int


def plan(operator: str, *inputs: Any, platform: Platform | None = None, **named: Any) -> Plan:
    """Checks a call, and gives its outputs, task split, tile and workspace.

    Inputs are arrays or `ArraySpec`s, by position or name; attributes go by name. The plan is for
    this machine unless `platform` describes another.
    """
    declared = schema(operator)
    names = [entry.name for entry in declared.inputs]
    if len(inputs) > len(names):
        raise TypeError(f"{operator}: expected at most {len(names)} arrays, got {len(inputs)}")
    arrays = [*inputs, *(named.pop(name, None) for name in names[len(inputs) :])]
    attributes = tuple(named.pop(entry.name, entry.default) for entry in declared.attributes)
    if named:
        raise TypeError(f"{operator}: got the unexpected argument {next(iter(named))!r}")

    specs = [None if array is None else ArraySpec.of(array) for array in arrays]
    device = specs[0].device if specs[0] else "cpu"
    for entry, spec in zip(declared.inputs, specs, strict=True):
        if spec:
            check_device(declared, entry, spec.device, device)
    made = _native.operators[operator].plan(
        [(dtype_name(spec.dtype), spec.shape, spec.strides) if spec else None for spec in specs],
        attributes,
        _cuda_index(device),
        *astuple(platform or Platform.of(device)),
    )
    made["outputs"] = tuple(ArraySpec(*output, device=device) for output in made["outputs"])  # type: ignore[misc]
    made["task_ranges"] = tuple(range(*bounds) for bounds in made["task_ranges"])
    return Plan(**made)

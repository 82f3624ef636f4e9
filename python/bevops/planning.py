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
    """A machine to plan for.

    Args:
        cores: How many workers can run at once.
        fast_memory_bytes: The size of each core's L2 cache, or of its scratchpad.
        vector_bytes: The width of a SIMD vector.

    Example:
        >>> small = bevops.Platform(cores=1, fast_memory_bytes=192 << 10, vector_bytes=32)
        >>> boxes = bevops.ArraySpec((1000, 5))
        >>> len(bevops.plan("boxes_overlap_bev", boxes, boxes, platform=small).task_ranges)
        1
    """

    cores: int
    fast_memory_bytes: int
    vector_bytes: int

    @staticmethod
    def of(device: str = "cpu") -> "Platform":
        """Describes a `device` of this machine: "cpu", "cuda" or "cuda:N"."""
        return Platform(*_native.platform(_cuda_index(device)))


@dataclass(frozen=True)
class ArraySpec:
    """An array without its data, for `plan`.

    Args:
        shape: The size of each axis.
        dtype: The elements' type, as a name or as NumPy's or PyTorch's type.
        strides: The step along each axis, in elements. With none, the array is row-major.
        device: "cpu", "cuda" or "cuda:N".

    Example:
        >>> bevops.ArraySpec.of(np.zeros((2, 3), np.float32).T)
        ArraySpec(shape=(3, 2), dtype='float32', strides=(1, 3), device='cpu')
    """

    shape: tuple[int, ...]
    dtype: Any = "float32"
    strides: tuple[int, ...] = ()
    device: str = "cpu"

    @staticmethod
    def of(array: Any) -> "ArraySpec":
        """Describes a NumPy array or a PyTorch tensor."""
        if isinstance(array, ArraySpec):
            return array
        if is_tensor(array):
            return ArraySpec(tuple(array.shape), array.dtype, array.stride(), str(array.device))
        array = np.asarray(array)
        strides = tuple(stride // array.itemsize for stride in array.strides)
        return ArraySpec(array.shape, array.dtype.name, strides)


@dataclass(frozen=True)
class Plan:
    """How a call would run, as `plan` returns it.

    Attributes:
        outputs: The results' shapes, types and strides. A size that depends on the data is -1.
        variant: The name of the kernel that was chosen.
        tasks: How many pieces the work is cut into.
        task_ranges: The tasks that each worker begins with.
        tile: The size, along each axis, of the part of the data that a worker handles at once.
        tile_bytes: The fast memory that one tile needs.
        workspace_bytes: The scratch memory of the whole call.

    Example:
        >>> points = bevops.ArraySpec((1000, 3))
        >>> bevops.plan("radius", points, points, r=0.5).outputs[0].shape
        (2, -1)
    """

    outputs: tuple[ArraySpec, ...]
    variant: str
    tasks: int
    task_ranges: tuple[range, ...]  # one for each worker
    tile: dict[str, int]
    tile_bytes: int
    workspace_bytes: int


def plan(operator: str, *inputs: Any, platform: Platform | None = None, **named: Any) -> Plan:
    """Checks a call, and says how it would run, without running it.

    Args:
        operator: One of the names from `operators()`.
        *inputs: Arrays or `ArraySpec`s, in the order of the operator's `schema`. Their data is not
            read.
        platform: The machine to plan for. None means the device of the first input.
        **named: The remaining inputs, and the attributes, by their names in the schema.

    Returns:
        A `Plan`: the outputs' shapes and types, the division of the work, and the scratch memory.

    Example:
        >>> image, grid = bevops.ArraySpec((1, 8, 32, 32)), bevops.ArraySpec((1, 5, 5, 2))
        >>> bevops.plan("grid_sample", image, grid, mode="nearest").outputs[0].shape
        (1, 8, 5, 5)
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

"""Arrays of any library that speaks DLPack, such as JAX and CuPy. None of them is imported here."""

import sys
from functools import partial
from typing import Any

import numpy as np

from bevops._arrays import is_dlpack, is_tensor
from bevops._native import SharedArray, operators
from bevops.schemas import schema

_CPU = 1  # DLPack's number for that kind of device
_LIBRARIES: dict[type, Any] = {}


def library_of(array: Any) -> Any:
    """The namespace whose `from_dlpack` makes arrays of this kind, or None."""
    kind = type(array)
    if kind not in _LIBRARIES:
        if hasattr(array, "__array_namespace__"):
            namespaces = [array.__array_namespace__()]
        else:  # as in CuPy
            namespaces = [sys.modules.get(c.__module__.partition(".")[0]) for c in kind.__mro__]
        _LIBRARIES[kind] = next((each for each in namespaces if hasattr(each, "from_dlpack")), None)
    return _LIBRARIES[kind]


def are_of_one_kind(first: Any, other: Any) -> bool:
    """Whether both are arrays of one library, be it NumPy, PyTorch or another."""
    if is_dlpack(first):
        return is_dlpack(other) and library_of(other) is library_of(first)
    if is_tensor(first):
        return is_tensor(other)
    return isinstance(first, np.ndarray) and isinstance(other, np.ndarray)


def is_jax(array: Any) -> bool:
    return is_dlpack(array) and getattr(library_of(array), "__name__", "") == "jax.numpy"


def call(name: str, arguments: tuple[Any, ...], out: tuple[Any, ...] | None) -> Any:
    first, inputs = arguments[0], schema(name).inputs
    if library_of(first) is None:
        raise TypeError(
            f"{name}: {inputs[0].name} must be of a library that has from_dlpack, which makes the "
            f"results, got {type(first).__name__}"
        )
    named = [(e.name, given) for e, given in zip(inputs, arguments, strict=False) if not e.metadata]
    for label, given in (*named[1:], *(("out", array) for array in out or ())):
        if given is not None and not are_of_one_kind(first, given):
            raise TypeError(
                f"{name}: {label} must be an array of {library_of(first).__name__} like "
                f"{inputs[0].name}, got {type(given).__name__}"
            )
    return operators[name].run_dlpack(arguments, out, partial(adopted, name, first))


def adopted(name: str, like: Any, shared: SharedArray) -> Any:
    """The same memory, as an array of the library and device of `like`."""
    is_wide = shared.dtype in ("int64", "float64")
    if is_wide and is_jax(like) and not sys.modules["jax"].config.jax_enable_x64:
        return _narrowed_for_jax(name, like, shared)
    array = library_of(like).from_dlpack(shared)
    # A library may have devices that DLPack does not tell apart.
    if getattr(array, "device", None) != getattr(like, "device", None):
        return library_of(like).from_dlpack(shared, device=like.device)
    return array


def _narrowed_for_jax(name: str, like: Any, shared: SharedArray) -> Any:
    """Outside its 64-bit mode, JAX itself would wrap integers and round floats in silence."""
    advice = "so it needs JAX's 64-bit mode (jax_enable_x64)"
    if shared.dtype == "float64":
        raise TypeError(f"{name}: the result is float64, {advice}")

    def narrowed(wide: Any) -> Any:
        limits = np.iinfo(np.int32)
        if wide.size and not (limits.min <= wide.min() and wide.max() <= limits.max):
            raise OverflowError(f"{name}: the result does not fit int32, {advice}")
        return wide.astype(np.int32)

    jax = sys.modules["jax"]
    if shared.__dlpack_device__()[0] == _CPU:
        # NumPy need not compile anything for each new shape.
        return jax.numpy.from_dlpack(narrowed(np.from_dlpack(shared)), device=like.device)
    with jax.enable_x64(True):
        return narrowed(jax.numpy.from_dlpack(shared))

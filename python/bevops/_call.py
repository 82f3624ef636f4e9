"""Sends a call to NumPy's or PyTorch's side of the binding."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from bevops._native import operators

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from torch import Tensor

Array = TypeVar("Array", "NDArray[Any]", "Tensor")
Metadata: TypeAlias = "NDArray[Any] | Tensor | Sequence[int] | Sequence[Sequence[int]]"


def is_tensor(array: object) -> bool:
    return hasattr(array, "requires_grad")


def call(name: str, *arguments: Any, out: Any = None) -> Any:
    """Takes an operator's inputs and then its attributes, in the order of its schema."""
    if not is_tensor(arguments[0]):
        return operators[name].run_numpy(arguments, out)
    # The first import registers the operators. torch.compile runs imports as it traces, so this
    # works there too.
    import bevops.torch.dispatch as dispatch

    return dispatch.call(name, arguments, out)


def dtype_name(dtype: Any) -> str:
    """Of a string, a PyTorch dtype, or a NumPy dtype or scalar type."""
    return str(dtype.__name__ if isinstance(dtype, type) else dtype).removeprefix("torch.")

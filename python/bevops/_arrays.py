"""What NumPy's arrays and PyTorch's tensors have in common, without importing PyTorch."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar, runtime_checkable

from numpy.typing import NDArray

if TYPE_CHECKING:
    from torch import Tensor
else:

    @runtime_checkable
    class Tensor(Protocol):
        """Stands for `torch.Tensor` in annotations that are read at run time."""

        requires_grad: bool


Array = TypeVar("Array", NDArray[Any], Tensor)
Metadata: TypeAlias = NDArray[Any] | Tensor | Sequence[int] | Sequence[Sequence[int]]


def is_tensor(array: object) -> bool:
    return hasattr(array, "requires_grad")


def dtype_name(dtype: Any) -> str:
    """Of a string, a PyTorch dtype, or a NumPy dtype or scalar type."""
    return str(dtype.__name__ if isinstance(dtype, type) else dtype).removeprefix("torch.")

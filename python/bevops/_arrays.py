"""The kinds of array that bevops takes, without importing any library but NumPy."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar, runtime_checkable

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from torch import Tensor
else:

    @runtime_checkable
    class Tensor(Protocol):
        """Stands for `torch.Tensor` in annotations that are read at run time."""

        requires_grad: bool


@runtime_checkable
class DLPackArray(Protocol):
    """An array of any other library, such as JAX or CuPy."""

    def __dlpack__(self) -> Any: ...

    if TYPE_CHECKING:

        @property
        def shape(self) -> Any: ...
        @property
        def ndim(self) -> Any: ...
        @property
        def dtype(self) -> Any: ...
        def __len__(self) -> int: ...
        def __getitem__(self, key: Any, /) -> Any: ...
        def reshape(self, *shape: Any) -> "DLPackArray": ...


Array = TypeVar("Array", NDArray[Any], Tensor, DLPackArray)
Metadata: TypeAlias = NDArray[Any] | Tensor | DLPackArray | Sequence[int] | Sequence[Sequence[int]]


def is_tensor(array: object) -> bool:
    return hasattr(array, "requires_grad")


def is_dlpack(array: object) -> bool:
    """Whether it is an array of another library than NumPy and PyTorch."""
    return not (isinstance(array, np.ndarray) or is_tensor(array)) and hasattr(array, "__dlpack__")


def dtype_name(dtype: Any) -> str:
    """Of a string, a PyTorch dtype, or another library's dtype or scalar type."""
    return str(dtype.__name__ if isinstance(dtype, type) else dtype).rpartition(".")[2]

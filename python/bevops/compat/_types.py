"""The types that other libraries compute in. Only a tensor makes this import PyTorch."""

from collections.abc import Callable
from typing import Any

from bevops._arrays import Array, dtype_name, is_tensor


def widened(array: Array) -> Array:
    """Half types become float32."""
    given: Any = array
    if dtype_name(getattr(given, "dtype", "")) not in ("float16", "bfloat16"):
        return array
    wide: Array = given.float() if is_tensor(given) else given.astype("float32")
    return wide


def under_autocast(array: Any) -> bool:
    if not is_tensor(array) or array.device.type not in ("cpu", "cuda"):
        return False
    import torch

    return torch.is_autocast_enabled(array.device.type)


def without_autocast(operator: Callable[..., Array], features: Array, *others: Any) -> Array:
    """Keeps the features' type, as a compiled kernel does. bevops would narrow them."""
    if not under_autocast(features):
        return operator(features, *others)
    import torch

    tensor: Any = features
    with torch.autocast(tensor.device.type, enabled=False):
        return operator(features, *others)

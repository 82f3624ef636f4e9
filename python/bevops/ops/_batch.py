"""Views that add or drop a batch axis of length 1."""

from typing import Any

from bevops._dlpack import adopted, is_jax
from bevops._native import SharedArray


def as_batch(name: str, label: str, array: Any) -> Any:
    """What is no array stays as it is, for the operator to refuse."""
    if is_jax(array):  # whose indexing copies
        return adopted(name, array, SharedArray(array, name, label).as_batch())
    return array[None, ...] if hasattr(array, "ndim") else array


def only_item(name: str, batch: Any) -> Any:
    if is_jax(batch):
        return adopted(name, batch, SharedArray(batch, name, "the result").only_item())
    return batch[0, ...]

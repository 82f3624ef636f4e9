"""Preparing the inputs of attention."""

from collections.abc import Sequence
from typing import Any

from bevops._arrays import Array, dtype_name
from bevops._call import call

__all__ = ["la_preprocess"]


def la_preprocess(
    query: Array,
    key: Array,
    value: Array,
    align_len: int = 256,
    *,
    dtype: Any = None,
    out: Sequence[Array] | None = None,
) -> tuple[Array, Array, Array]:
    """Turns each `[B,S,N,D]` array into a contiguous half-precision `[B,N,S',D]`, in one pass.

    S' is the array's own S rounded up to a multiple of `align_len`. The new rows are zero, and
    still draw softmax weight unless they are masked. `dtype` is float16 (the default) or bfloat16.
    `out` takes three contiguous arrays to fill.
    """
    half = "float16" if dtype is None else dtype_name(dtype)
    result: tuple[Array, Array, Array] = call(
        "la_preprocess", query, key, value, align_len, half, out=out
    )
    return result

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
    """Transposes, pads and casts the inputs of attention, in one pass.

    The padding rows are zero. A zero key still draws softmax weight, so mask them in the attention.

    Args:
        query, key, value: `[B,S,N,D]` as (batch, tokens, heads, channels), in float16, bfloat16 or
            float32. Each has its own S, N and D.
        align_len: Each S is rounded up to S', a multiple of this positive number.
        dtype: The results' type, float16 or bfloat16. None means float16.
        out: Three arrays to fill in place of new ones.

    Returns:
        The query, key and value, each a contiguous `[B,N,S',D]`.

    Example:
        >>> tokens = np.ones((1, 3, 2, 8), np.float32)
        >>> query, key, value = bevops.la_preprocess(tokens, tokens, tokens, align_len=4)
        >>> key.shape, key.dtype.name
        ((1, 2, 4, 8), 'float16')
        >>> key[0, 0, :, 0].tolist()
        [1.0, 1.0, 1.0, 0.0]
    """
    half = "float16" if dtype is None else dtype_name(dtype)
    result: tuple[Array, Array, Array] = call(
        "la_preprocess", query, key, value, align_len, half, out=out
    )
    return result

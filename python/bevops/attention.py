"""Attention over feature pyramids, and preparing attention inputs."""

from collections.abc import Sequence
from typing import Any

from bevops._arrays import Array, Metadata, dtype_name
from bevops._call import call

__all__ = ["geometric_kernel_attention", "geometric_kernel_attention_backward", "la_preprocess"]


def geometric_kernel_attention(
    value: Array,
    spatial_shapes: Metadata,
    level_start_index: Metadata,
    sampling_locations: Array,
    attention_weights: Array,
) -> Array:
    """Sums weighted pixels of `value [B,K,H,D]` for each query, giving `[B,Q,H*D]`.

    `spatial_shapes [L,2]` holds each level's (height, width), and `level_start_index [L]` its first
    key. `sampling_locations [B,Q,H,L,P,2]` are (x, y) in pixels, truncated and clamped.
    `attention_weights [B,Q,H,L,P]` are used as given. Twice differentiable in value and weights.
    """
    result: Array = call(
        "geometric_kernel_attention",
        value,
        spatial_shapes,
        level_start_index,
        sampling_locations,
        attention_weights,
    )
    return result


def geometric_kernel_attention_backward(
    grad: Array,
    value: Array,
    spatial_shapes: Metadata,
    level_start_index: Metadata,
    sampling_locations: Array,
    attention_weights: Array,
) -> tuple[Array, Array]:
    """Returns the gradients of `value` and `attention_weights`, given that of the result."""
    result: tuple[Array, Array] = call(
        "geometric_kernel_attention_backward",
        grad,
        value,
        spatial_shapes,
        level_start_index,
        sampling_locations,
        attention_weights,
    )
    return result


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

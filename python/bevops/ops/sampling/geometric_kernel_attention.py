"""MapTR's attention, which reads whole pixels."""

from bevops._arrays import Array, Metadata
from bevops._call import call

__all__ = ["geometric_kernel_attention", "geometric_kernel_attention_backward"]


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

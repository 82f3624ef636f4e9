"""MapTR's attention, which reads whole pixels."""

from collections.abc import Sequence

from bevops._arrays import Array, Metadata
from bevops._call import call

__all__ = ["geometric_kernel_attention", "geometric_kernel_attention_backward"]


def geometric_kernel_attention(
    value: Array,
    spatial_shapes: Metadata,
    level_start_index: Metadata,
    sampling_locations: Array,
    attention_weights: Array,
    *,
    out: Array | None = None,
) -> Array:
    """Sums weighted pixels of a feature pyramid for each query and head, as in MapTR.

    There is no interpolation. The result is twice differentiable in the value and the weights.

    Args:
        value: `[B,K,H,D]` as (batch, pixels, heads, channels). The K pixels are those of L feature
            maps, or levels, each flattened row by row.
        spatial_shapes: `[L,2]`: each level's (height, width).
        level_start_index: `[L]`: where each level begins along K.
        sampling_locations: `[B,Q,H,L,P,2]`: (x, y) in pixels of P points for each query, head and
            level, as floats or integers. They are truncated, and clamped to the level.
        attention_weights: `[B,Q,H,L,P]`: each point's weight. No softmax is applied.
        out: An array to fill in place of a new one.

    Returns:
        `[B,Q,H*D]`, of `value`'s type.

    Example:
        >>> value = np.float32([2, 4, 8]).reshape(1, 3, 1, 1)  # one level of 1 x 3 pixels
        >>> locations = np.float32([1.7, 0]).reshape(1, 1, 1, 1, 1, 2)  # in pixel 1
        >>> weights = np.full((1, 1, 1, 1, 1), 10, np.float32)
        >>> bevops.geometric_kernel_attention(value, [[1, 3]], [0], locations, weights).tolist()
        [[[40.0]]]
    """
    result: Array = call(
        "geometric_kernel_attention",
        value,
        spatial_shapes,
        level_start_index,
        sampling_locations,
        attention_weights,
        out=out,
    )
    return result


def geometric_kernel_attention_backward(
    grad: Array,
    value: Array,
    spatial_shapes: Metadata,
    level_start_index: Metadata,
    sampling_locations: Array,
    attention_weights: Array,
    *,
    out: Sequence[Array] | None = None,
) -> tuple[Array, Array]:
    """The gradients of `geometric_kernel_attention`, for use without autograd.

    Args:
        grad: `[B,Q,H*D]`: the gradient of the result.
        value: `[B,K,H,D]`, as given to the forward call, like the rest.
        spatial_shapes, level_start_index: The levels, `[L,2]` and `[L]`.
        sampling_locations: `[B,Q,H,L,P,2]`, in pixels. They get no gradient.
        attention_weights: `[B,Q,H,L,P]`.
        out: Two arrays to fill in place of new ones.

    Returns:
        `(grad_value, grad_weights)`, with the shapes and types of those inputs.

    Example:
        >>> value = np.float32([2, 4, 8]).reshape(1, 3, 1, 1)  # one level of 1 x 3 pixels
        >>> locations = np.float32([1.7, 0]).reshape(1, 1, 1, 1, 1, 2)  # in pixel 1
        >>> weights = np.full((1, 1, 1, 1, 1), 10, np.float32)
        >>> inputs = value, [[1, 3]], [0], locations, weights
        >>> grads = bevops.geometric_kernel_attention_backward(np.float32([[[1]]]), *inputs)
        >>> grads[0].ravel().tolist(), grads[1].item()
        ([0.0, 10.0, 0.0], 4.0)
    """
    result: tuple[Array, Array] = call(
        "geometric_kernel_attention_backward",
        grad,
        value,
        spatial_shapes,
        level_start_index,
        sampling_locations,
        attention_weights,
        out=out,
    )
    return result

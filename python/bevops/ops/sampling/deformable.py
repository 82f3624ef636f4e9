"""Weighted bilinear samples of feature pyramids."""

from __future__ import annotations

from collections.abc import Sequence

from bevops._arrays import Array, Metadata
from bevops._call import call

__all__ = [
    "deformable_aggregation",
    "deformable_aggregation_backward",
    "ms_deform_attn",
    "ms_deform_attn_backward",
]


def ms_deform_attn(
    value: Array,
    spatial_shapes: Metadata,
    level_start_index: Metadata,
    sampling_locations: Array,
    attention_weights: Array,
    *,
    out: Array | None = None,
) -> Array:
    """Multi-scale deformable attention, as in Deformable DETR and BEVFormer.

    Each query and head sums weighted bilinear samples of a feature pyramid. The result is
    differentiable in the value, the locations and the weights.

    Args:
        value: `[B,K,H,D]` as (batch, pixels, heads, channels). The K pixels are those of L feature
            maps, or levels, each flattened row by row.
        spatial_shapes: `[L,2]`: each level's (height, width).
        level_start_index: `[L]`: where each level begins along K.
        sampling_locations: `[B,Q,H,L,P,2]`: (x, y) of P points for each query, head and level. A
            level spans 0 to 1, and is 0 beyond that.
        attention_weights: `[B,Q,H,L,P]`: each point's weight. No softmax is applied.
        out: An array to fill in place of a new one.

    Returns:
        `[B,Q,H*D]`, of `value`'s type.

    Example:
        >>> value = np.float32([2, 4]).reshape(1, 2, 1, 1)  # one level of 1 x 2 pixels
        >>> locations = np.float32([0.5, 0.5]).reshape(1, 1, 1, 1, 1, 2)  # midway between them
        >>> weights = np.full((1, 1, 1, 1, 1), 10, np.float32)
        >>> bevops.ms_deform_attn(value, [[1, 2]], [0], locations, weights).tolist()
        [[[30.0]]]
    """
    result: Array = call(
        "ms_deform_attn",
        value,
        spatial_shapes,
        level_start_index,
        sampling_locations,
        attention_weights,
        out=out,
    )
    return result


def ms_deform_attn_backward(
    grad: Array,
    value: Array,
    spatial_shapes: Metadata,
    level_start_index: Metadata,
    sampling_locations: Array,
    attention_weights: Array,
    *,
    out: Sequence[Array] | None = None,
) -> tuple[Array, Array, Array]:
    """The gradients of `ms_deform_attn`, for use without autograd.

    Args:
        grad: `[B,Q,H*D]`: the gradient of the result.
        value: `[B,K,H,D]`, as given to the forward call, like the rest.
        spatial_shapes, level_start_index: The levels, `[L,2]` and `[L]`.
        sampling_locations: `[B,Q,H,L,P,2]`, where a level spans 0 to 1.
        attention_weights: `[B,Q,H,L,P]`.
        out: Three arrays to fill in place of new ones.

    Returns:
        `(grad_value, grad_locations, grad_weights)`, with the shapes and types of those inputs.

    Example:
        >>> value = np.float32([2, 4]).reshape(1, 2, 1, 1)  # one level of 1 x 2 pixels
        >>> locations = np.float32([0.5, 0.5]).reshape(1, 1, 1, 1, 1, 2)  # midway between them
        >>> weights = np.full((1, 1, 1, 1, 1), 10, np.float32)
        >>> grad = np.ones((1, 1, 1), np.float32)
        >>> grads = bevops.ms_deform_attn_backward(grad, value, [[1, 2]], [0], locations, weights)
        >>> grads[0].ravel().tolist(), grads[2].item()
        ([5.0, 5.0], 3.0)
    """
    inputs = (value, spatial_shapes, level_start_index, sampling_locations, attention_weights)
    result: tuple[Array, Array, Array] = call("ms_deform_attn_backward", grad, *inputs, out=out)
    return result


def deformable_aggregation(
    features: Array,
    spatial_shapes: Metadata,
    level_start_index: Metadata,
    sampling_locations: Array,
    weights: Array,
    *,
    out: Array | None = None,
) -> Array:
    """Sums weighted bilinear samples over points, cameras and levels, as in Sparse4D.

    The result is differentiable in the features, the locations and the weights.

    Args:
        features: `[B,K,C]`. The K pixels are those of every camera's L feature maps, or levels,
            each flattened row by row.
        spatial_shapes: `[cams,L,2]`: each level's (height, width).
        level_start_index: `[cams,L]`: where each level begins along K.
        sampling_locations: `[B,A,P,cams,2]`: (x, y) in each camera of P points for each of A
            anchors. A point is dropped unless `0 < x < 1` and `0 < y < 1`.
        weights: `[B,A,P,cams,L,G]`: a weight for each group of C/G consecutive channels.
        out: An array to fill in place of a new one.

    Returns:
        `[B,A,C]`, of `features`' type.

    Example:
        >>> features = np.float32([[[1], [3]]])  # two cameras of one pixel
        >>> levels = [[[1, 1]], [[1, 1]]], [[0], [1]]
        >>> locations = np.float32([[1.5, 0.5], [0.5, 0.5]]).reshape(1, 1, 1, 2, 2)
        >>> weights = np.full((1, 1, 1, 2, 1, 1), 10, np.float32)
        >>> bevops.deformable_aggregation(features, *levels, locations, weights).tolist()
        [[[30.0]]]
    """
    result: Array = call(
        "deformable_aggregation",
        features,
        spatial_shapes,
        level_start_index,
        sampling_locations,
        weights,
        out=out,
    )
    return result


def deformable_aggregation_backward(
    grad: Array,
    features: Array,
    spatial_shapes: Metadata,
    level_start_index: Metadata,
    sampling_locations: Array,
    weights: Array,
    *,
    out: Sequence[Array] | None = None,
) -> tuple[Array, Array, Array]:
    """The gradients of `deformable_aggregation`, for use without autograd.

    Args:
        grad: `[B,A,C]`: the gradient of the result.
        features: `[B,K,C]`, as given to the forward call, like the rest.
        spatial_shapes, level_start_index: The levels, `[cams,L,2]` and `[cams,L]`.
        sampling_locations: `[B,A,P,cams,2]`, where an image spans 0 to 1.
        weights: `[B,A,P,cams,L,G]`.
        out: Three arrays to fill in place of new ones.

    Returns:
        `(grad_features, grad_locations, grad_weights)`, with the shapes and types of those inputs.

    Example:
        >>> features = np.float32([[[1], [3]]])  # two cameras of one pixel
        >>> levels = [[[1, 1]], [[1, 1]]], [[0], [1]]
        >>> locations = np.float32([[1.5, 0.5], [0.5, 0.5]]).reshape(1, 1, 1, 2, 2)
        >>> weights = np.full((1, 1, 1, 2, 1, 1), 10, np.float32)
        >>> inputs = features, *levels, locations, weights
        >>> grads = bevops.deformable_aggregation_backward(np.float32([[[1]]]), *inputs)
        >>> grads[0].ravel().tolist(), grads[2].ravel().tolist()
        ([0.0, 10.0], [0.0, 3.0])
    """
    inputs = (features, spatial_shapes, level_start_index, sampling_locations, weights)
    result: tuple[Array, Array, Array] = call(
        "deformable_aggregation_backward", grad, *inputs, out=out
    )
    return result

"""Weighted bilinear samples of feature pyramids."""

from __future__ import annotations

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
) -> Array:
    """Sums weighted bilinear samples of `value [B,K,H,D]` for each query, giving `[B,Q,H*D]`.

    `spatial_shapes [L,2]` holds each level's (height, width), and `level_start_index [L]` its first
    key. `sampling_locations [B,Q,H,L,P,2]` are (x, y), with the level between 0 and 1 and zeros
    beyond it. `attention_weights [B,Q,H,L,P]` are used as given.
    """
    result: Array = call(
        "ms_deform_attn",
        value,
        spatial_shapes,
        level_start_index,
        sampling_locations,
        attention_weights,
    )
    return result


def ms_deform_attn_backward(
    grad: Array,
    value: Array,
    spatial_shapes: Metadata,
    level_start_index: Metadata,
    sampling_locations: Array,
    attention_weights: Array,
) -> tuple[Array, Array, Array]:
    """Returns the gradients of the value, locations and weights, given that of the result."""
    inputs = (value, spatial_shapes, level_start_index, sampling_locations, attention_weights)
    result: tuple[Array, Array, Array] = call("ms_deform_attn_backward", grad, *inputs)
    return result


def deformable_aggregation(
    features: Array,
    spatial_shapes: Metadata,
    level_start_index: Metadata,
    sampling_locations: Array,
    weights: Array,
) -> Array:
    """Sums samples of `features [B,K,C]` over points, cameras and levels, giving `[B,A,C]`.

    `spatial_shapes` is `[cams,L,2]`, and `level_start_index [cams,L]` includes each camera's
    offset. A point of `sampling_locations [B,A,P,cams,2]` is dropped unless 0 < x < 1 and
    0 < y < 1. `weights [B,A,P,cams,L,G]` has one weight for each group of C/G channels.
    """
    result: Array = call(
        "deformable_aggregation",
        features,
        spatial_shapes,
        level_start_index,
        sampling_locations,
        weights,
    )
    return result


def deformable_aggregation_backward(
    grad: Array,
    features: Array,
    spatial_shapes: Metadata,
    level_start_index: Metadata,
    sampling_locations: Array,
    weights: Array,
) -> tuple[Array, Array, Array]:
    """Returns the gradients of the features, locations and weights, given that of the result."""
    inputs = (features, spatial_shapes, level_start_index, sampling_locations, weights)
    result: tuple[Array, Array, Array] = call("deformable_aggregation_backward", grad, *inputs)
    return result

"""Sparse4D's module, as its third version has it."""

from torch import Tensor

import bevops
from bevops.compat.extensions.calls import Kernels, fill_each


def _aggregate_backward(
    features: Tensor,
    shapes: Tensor,
    starts: Tensor,
    locations: Tensor,
    weights: Tensor,
    grad: Tensor,
    grad_features: Tensor,
    grad_locations: Tensor,
    grad_weights: Tensor,
) -> None:
    inputs = features, shapes, starts, locations, weights
    grads = bevops.deformable_aggregation_backward(grad, *inputs)
    fill_each((grad_features, grad_locations, grad_weights), grads)


deformable_aggregation_ext: Kernels = {
    "deformable_aggregation_forward": bevops.deformable_aggregation,
    "deformable_aggregation_backward": _aggregate_backward,
}

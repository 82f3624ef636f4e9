"""Derivatives of the point-cloud operators."""

from typing import Any

import torch
from torch import Tensor

from bevops.torch.dispatch import TRANSFORMABLE
from bevops.torch.gradients.formula import Gradients, again, derivative_of, without_derivative
from bevops.torch.registration import LIBRARY

without_derivative(
    "farthest_point_sample",
    "knn",
    "knn_graph",
    "radius",
    "radius_graph",
    "radius_padded",
    "voxel_coords",
    "voxelize",
)


class _VoxelReduce(torch.autograd.Function):
    """It keeps an output, each point's voxel, so that the backward pass need not sort again."""

    generate_vmap_rule = True

    @staticmethod
    def forward(*arguments: Any) -> Any:
        return torch.ops.bevops.voxel_reduce.default(*arguments)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        features, _, ctx.reduce = inputs
        ctx.save_for_backward(features, output[2])

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None, None]:
        features, inverse = ctx.saved_tensors
        arguments = {"features": features, "inverse": inverse, "reduce": ctx.reduce}
        return again("voxel_reduce_backward", arguments, grad=grads[0]), None, None


TRANSFORMABLE["voxel_reduce"] = _VoxelReduce
torch.library.register_autograd(
    "bevops::voxel_reduce",
    _VoxelReduce.backward,
    setup_context=_VoxelReduce.setup_context,
    lib=LIBRARY,
)


@derivative_of("voxel_reduce_backward")
def _voxel_reduce_backward(
    arguments: dict[str, Any], needed: set[str], direction: Tensor
) -> Gradients:
    # It is linear in `grad`, and piecewise constant in `features`.
    if "grad" not in needed:
        return {}
    grad = arguments["grad"]
    shares = again("voxel_reduce_backward", arguments, grad=torch.ones_like(grad))
    # Row 0 takes the dropped points.
    totals = grad.new_zeros(grad.shape[0] + 1, grad.shape[1]).index_add(
        0, arguments["inverse"] + 1, (direction * shares.detach()).to(grad.dtype)
    )
    return {"grad": totals[1:]}

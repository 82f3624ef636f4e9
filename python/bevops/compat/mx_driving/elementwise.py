"""The names that only fuse a few of PyTorch's operators for an NPU."""

from typing import Literal

import torch
from torch import Tensor
from torch.nn.functional import leaky_relu, pad

from bevops.compat import mmcv
from bevops.compat._errors import own_errors
from bevops.compat._types import widened, without_autocast

_LEAST_STEP = 0.1  # A shorter step keeps the heading that came before it.


@own_errors()
def hypot(x: Tensor, y: Tensor) -> Tensor:
    return torch.hypot(x, y)


@own_errors()
def npu_add_relu(x: Tensor, y: Tensor) -> Tensor:
    return torch.add(x, y).relu_()


@own_errors()
def npu_fused_bias_leaky_relu(
    x: Tensor, bias: Tensor, negative_slope: float = 0.2, scale: float = 2**0.5
) -> Tensor:
    """`bias` runs along axis 1."""
    return leaky_relu(x + _along(bias.to(x.dtype), 1, x, "bias"), negative_slope) * scale


@own_errors()
def npu_batch_matmul(projection_mat: Tensor, pts_extend: Tensor) -> Tensor:
    """Matrices `[...,D,D]` times columns `[...,D,1]`, in their own type under autocast too."""
    return without_autocast(torch.matmul, projection_mat, pts_extend)


@own_errors()
def npu_index_select(feature: Tensor, dim: int, index: Tensor) -> Tensor:
    return torch.index_select(feature, dim, index)


@own_errors(input="logit")
def sigmoid_focal_loss(
    logit: Tensor,
    target: Tensor,
    gamma: float = 2.0,
    alpha: float = 0.25,
    weight: Tensor | None = None,
    reduction: Literal["none", "mean", "sum"] = "mean",
) -> Tensor:
    """mmcv's loss: a target of C is the background, and the mean is over the rows."""
    return mmcv.sigmoid_focal_loss(logit, target, gamma, alpha, weight, reduction)


@own_errors()
def cal_anchors_heading(anchors: Tensor, origin_pos: Tensor | None = None) -> Tensor:
    """The direction `[B,A,T]` of each step of `anchors [B,A,T,2]`, from `origin_pos [B,2]`."""
    origin = anchors.new_zeros(anchors.shape[0], 2) if origin_pos is None else origin_pos
    if anchors.shape[3:] != (2,) or origin.shape != (anchors.shape[0], 2):
        raise ValueError(
            "cal_anchors_heading: anchors and origin_pos must have shapes [B,A,T,2] and [B,2], "
            f"got {list(anchors.shape)} and {list(origin.shape)}"
        )
    steps = anchors.diff(dim=2, prepend=origin[:, None, None].expand(-1, anchors.shape[1], 1, 2))
    x, y = steps.detach().unbind(3)
    # As in mx_driving, a step backwards never counts, however long.
    counts = (x > _LEAST_STEP) | (y > _LEAST_STEP)
    latest = (counts * torch.arange(1, x.shape[2] + 1, device=x.device)).cummax(2).values
    return pad(torch.atan2(y, x), (1, 0)).gather(2, latest)


def _along(vector: Tensor, axis: int, tensor: Tensor, name: str) -> Tensor:
    if not -tensor.ndim <= axis < tensor.ndim or vector.numel() not in (1, tensor.shape[axis]):
        raise ValueError(
            f"along: {name} must have a number for each index of axis {axis} of "
            f"{list(tensor.shape)}, got {list(vector.shape)}"
        )
    return vector.reshape(-1, *[1] * (tensor.ndim - 1 - axis % tensor.ndim))


def _quantised(inputs: Tensor, amax: Tensor, bits: int, unsigned: bool, narrow: bool) -> Tensor:
    bound = 2 ** (bits - 1 + bool(unsigned)) - 1
    scale = bound / widened(amax.detach())
    steps = (widened(inputs.detach()) * scale).round().clamp(-bound - (not narrow), bound)
    rounded: Tensor = (steps / scale).where(amax != 0, 0)
    return rounded.to(inputs.dtype)


@own_errors()
def npu_fake_tensor_quant(
    inputs: Tensor,
    amax: Tensor,
    num_bits: int = 8,
    is_unsigned: bool = False,
    narrow_range: bool = True,
) -> Tensor:
    """Rounds to the levels that `num_bits` give up to `amax`. It has no gradient."""
    return _quantised(inputs, amax, num_bits, is_unsigned, narrow_range)


@own_errors()
def npu_fake_tensor_quant_inplace(
    inputs: Tensor,
    amax: Tensor,
    num_bits: int = 8,
    is_unsigned: bool = False,
    narrow_range: bool = True,
) -> Tensor:
    inputs.detach().copy_(_quantised(inputs, amax, num_bits, is_unsigned, narrow_range))
    return inputs


@own_errors()
def npu_fake_tensor_quant_with_axis(
    inputs: Tensor,
    amax: Tensor,
    axis: int,
    num_bits: int = 8,
    is_unsigned: bool = False,
    narrow_range: bool = True,
) -> Tensor:
    limits = _along(amax, axis, inputs, "amax")
    return _quantised(inputs, limits, num_bits, is_unsigned, narrow_range)

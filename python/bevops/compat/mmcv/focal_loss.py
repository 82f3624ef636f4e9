"""mmcv's focal losses, in PyTorch. mmdetection calls them only for CUDA tensors."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid, pad

from bevops.compat._errors import own_errors
from bevops.compat._types import widened

__all__ = ["SigmoidFocalLoss", "SoftmaxFocalLoss", "sigmoid_focal_loss", "softmax_focal_loss"]

Reduction = Literal["none", "mean", "sum"]


def _check(input: Tensor, target: Tensor, weight: Tensor | None, reduction: Reduction) -> None:
    if input.ndim != 2 or target.shape != input.shape[:1]:
        raise ValueError(
            "focal_loss: input and target must have shapes [N,C] and [N], "
            f"got {list(input.shape)} and {list(target.shape)}"
        )
    if not input.is_floating_point() or target.dtype not in (torch.int32, torch.int64):
        raise TypeError(
            "focal_loss: input must be floating, and target int32 or int64, "
            f"got {input.dtype} and {target.dtype}"
        )
    if weight is not None and weight.shape != input.shape[1:]:
        raise ValueError(
            f"focal_loss: weight must have shape [{input.shape[1]}], got {list(weight.shape)}"
        )
    if reduction not in ("none", "mean", "sum"):
        raise ValueError(f"focal_loss: reduction must be none, mean or sum, got {reduction!r}")


def _class_weights(weight: Tensor, target: Tensor) -> Tensor:
    """1 for a target that is no class."""
    return pad(weight, (1, 1), value=1)[target.clamp(-1, weight.shape[0]) + 1]


def _reduced(losses: Tensor, reduction: Reduction) -> Tensor:
    if reduction == "none":
        return losses
    return losses.sum() / max(1, losses.shape[0]) if reduction == "mean" else losses.sum()


@own_errors()
def sigmoid_focal_loss(
    input: Tensor,
    target: Tensor,
    gamma: float = 2.0,
    alpha: float = 0.25,
    weight: Tensor | None = None,
    reduction: Reduction = "mean",
) -> Tensor:
    """Of logits `[N,C]`. A target outside 0 to C - 1 is background, and the mean divides by N."""
    _check(input, target, weight, reduction)
    is_positive = target[:, None] == torch.arange(input.shape[1], device=input.device)
    logits = widened(input)
    margins = logits.where(is_positive, -logits)
    # As a power, the factor would have an infinite slope at 0 for a gamma below 1.
    losses = (gamma * logsigmoid(-margins)).exp() * logsigmoid(margins)
    losses = losses * torch.full_like(losses, alpha - 1).masked_fill_(is_positive, -alpha)
    if weight is not None:
        losses = losses * _class_weights(weight, target)[:, None]
    return _reduced(losses, reduction).type_as(input)


@own_errors()
def softmax_focal_loss(
    input: Tensor,
    target: Tensor,
    gamma: float = 2.0,
    alpha: float = 0.25,
    weight: Tensor | None = None,
    reduction: Reduction = "mean",
) -> Tensor:
    """Of logits `[N,C]`. A row whose target is outside 0 to C - 1 has no loss."""
    _check(input, target, weight, reduction)
    is_target = target[:, None] == torch.arange(input.shape[1], device=input.device)
    log_chances = widened(input).log_softmax(1).where(is_target, 0).sum(1)
    misses = (-log_chances.expm1()).clamp(min=torch.finfo(log_chances.dtype).tiny)
    losses = -alpha * misses**gamma * log_chances
    if weight is not None:
        losses = losses * _class_weights(weight, target)
    return _reduced(losses, reduction).type_as(input)


class _FocalLoss(nn.Module):
    weight: Tensor | None

    def __init__(
        self,
        gamma: float,
        alpha: float,
        weight: Tensor | None = None,
        reduction: Reduction = "mean",
    ) -> None:
        super().__init__()
        self.gamma, self.alpha, self.reduction = gamma, alpha, reduction
        self.register_buffer("weight", weight)

    def extra_repr(self) -> str:
        return f"gamma={self.gamma}, alpha={self.alpha}, reduction={self.reduction}"


class SigmoidFocalLoss(_FocalLoss):
    """`sigmoid_focal_loss` as a layer."""

    @own_errors()
    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        options = self.gamma, self.alpha, self.weight, self.reduction
        return sigmoid_focal_loss(input, target, *options)


class SoftmaxFocalLoss(_FocalLoss):
    """`softmax_focal_loss` as a layer."""

    @own_errors()
    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        options = self.gamma, self.alpha, self.weight, self.reduction
        return softmax_focal_loss(input, target, *options)

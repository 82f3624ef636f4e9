"""The kernels of the focal losses. An empty `weight` is none, and gradients are of the sum."""

from collections.abc import Callable

import torch
from torch import Tensor

from bevops.compat._types import widened
from bevops.compat.extensions.calls import fill
from bevops.compat.mmcv.focal_loss import sigmoid_focal_loss, softmax_focal_loss
from bevops.compat.mmcv.kernels.calling import gradients, kernel

__all__ = [
    "sigmoid_focal_loss_backward",
    "sigmoid_focal_loss_forward",
    "softmax_focal_loss_backward",
    "softmax_focal_loss_forward",
]


def _of_logits(
    loss: Callable[..., Tensor], target: Tensor, weight: Tensor, gamma: float, alpha: float
) -> Callable[[Tensor], Tensor]:
    weights = weight if weight.numel() else None
    return lambda logits: loss(logits, target, gamma, alpha, weights, "none")


def _logits(chances: Tensor) -> Tensor:
    """The softmax kernels are given the softmax, but return the gradient of its logits."""
    return widened(chances).clamp(min=torch.finfo(torch.float32).tiny).log()


@kernel
def sigmoid_focal_loss_forward(
    input: Tensor, target: Tensor, weight: Tensor, output: Tensor, gamma: float, alpha: float
) -> None:
    fill(output, _of_logits(sigmoid_focal_loss, target, weight, gamma, alpha)(input))


@kernel
def sigmoid_focal_loss_backward(
    input: Tensor, target: Tensor, weight: Tensor, grad_input: Tensor, gamma: float, alpha: float
) -> None:
    loss = _of_logits(sigmoid_focal_loss, target, weight, gamma, alpha)
    fill(grad_input, gradients(loss, torch.ones_like(input), input)[0])


@kernel
def softmax_focal_loss_forward(
    input: Tensor, target: Tensor, weight: Tensor, output: Tensor, gamma: float, alpha: float
) -> None:
    fill(output, _of_logits(softmax_focal_loss, target, weight, gamma, alpha)(_logits(input)))


@kernel
def softmax_focal_loss_backward(
    input: Tensor,
    target: Tensor,
    weight: Tensor,
    buff: Tensor,
    grad_input: Tensor,
    gamma: float,
    alpha: float,
) -> None:
    loss = _of_logits(softmax_focal_loss, target, weight, gamma, alpha)
    fill(grad_input, gradients(loss, input.new_ones(len(input)), _logits(input))[0])

"""Derivatives of the operators on feature maps and tokens."""

from typing import Any

from torch import Tensor

from bevops.torch.gradients.formula import (
    Gradients,
    again,
    derivative_of,
    gradients_of,
    total_of,
)

_ATTENTION = "geometric_kernel_attention"
_ATTENTION_FLAGS = {"value": "value_grad", "attention_weights": "weights_grad"}


@derivative_of(_ATTENTION)
def _attention(arguments: dict[str, Any], needed: set[str], grad: Tensor) -> Gradients:
    return gradients_of(_ATTENTION, _ATTENTION_FLAGS, arguments, needed, grad=grad)


@derivative_of(f"{_ATTENTION}_backward")
def _attention_backward(
    arguments: dict[str, Any], needed: set[str], *directions: Tensor | None
) -> Gradients:
    # The operator is linear in each of the two, so a direction simply takes that one's place.
    parts = []
    for (key, flag), direction in zip(_ATTENTION_FLAGS.items(), directions, strict=True):
        if direction is None or not arguments[flag]:
            continue
        moved = arguments | {key: direction}
        parts.append(gradients_of(_ATTENTION, _ATTENTION_FLAGS, moved, needed - {key}))
        if "grad" in needed:
            parts.append({"grad": again(_ATTENTION, moved)})
    return total_of(parts)


_SAMPLING_FLAGS = {"input": "input_grad", "grid": "grid_grad"}


@derivative_of("grid_sample")
def _grid_sample(arguments: dict[str, Any], needed: set[str], grad: Tensor) -> Gradients:
    return gradients_of("grid_sample", _SAMPLING_FLAGS, arguments, needed, grad=grad)


@derivative_of("grid_sample_backward")
def _grid_sample_backward(
    arguments: dict[str, Any],
    needed: set[str],
    along_input: Tensor | None,
    along_grid: Tensor | None,
) -> Gradients:
    parts = []
    if along_input is not None and arguments["input_grad"]:
        moved = arguments | {"input": along_input}
        parts.append(gradients_of("grid_sample", _SAMPLING_FLAGS, moved, needed - {"input"}))
        if "grad" in needed:
            parts.append({"grad": again("grid_sample", moved)})
    if along_grid is not None and arguments["grid_grad"]:
        # A step along the grid's x or y samples the image's derivative along that axis.
        for axis, order in enumerate(("derivative_x", "derivative_y")):
            step = along_grid[:, None, :, :, axis]
            moved = arguments | {order: arguments[order] + 1}
            scaled = arguments["grad"] * step
            parts.append(gradients_of("grid_sample", _SAMPLING_FLAGS, moved, needed, grad=scaled))
            if "grad" in needed:
                parts.append({"grad": again("grid_sample", moved) * step})
    return total_of(parts)


@derivative_of("la_preprocess", reads_inputs=False)
def _la_preprocess(arguments: dict[str, Any], needed: set[str], *grads: Tensor | None) -> Gradients:
    return {
        key: grad[:, :, : arguments[key].shape[1]].transpose(1, 2).to(arguments[key].dtype)
        for key, grad in zip(("query", "key", "value"), grads, strict=True)
        if grad is not None and key in needed
    }
